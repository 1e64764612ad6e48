#include <perdure/testing.hpp>

#include <map>
#include <set>

#include "runtime/engine/schedule_task.hpp"
#include "runtime/store/stored_messages.hpp"
#include "runtime/testing/simulation.hpp"
#include "runtime/values/call_record.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure {

namespace detail {

namespace {

/// One thing that a task left in the store.
struct Remnant {
  explicit Remnant(std::string text) : shown(text), compared(std::move(text)) {}
  explicit Remnant(const Entry& entry) {
    shown = compared =
        concat(describe_command(entry.kind, entry.name), " (sequence ", entry.sequence, ") ");
    if (entry.kind != EntryKind::step && entry.kind != EntryKind::spawn) {
      shown += plain_json(entry.payload);
      compared += entry.payload;
      return;
    }
    // The readable form of a hash table has the order that it happened to have.
    CallRecord call = CallRecord::from_json(entry.payload);
    shown += entry.payload;
    call.arguments.clear();
    compared += call.to_json();
  }

  std::string shown;
  std::string compared;
};

/// By each task's id.
using Remains = std::map<std::string, std::vector<Remnant>>;

Remains read_remains(Connection& store) {
  Remains remains;
  for (const TaskRecord& task : store.list({.limit = INT32_MAX})) {
    std::vector<Entry> entries;
    while (entries.size() < task.entries) {
      std::ranges::move(store.read_journal(task.key, entries.size()), std::back_inserter(entries));
    }
    // Events of different commands may be recorded in either order.
    std::ranges::stable_sort(entries, {}, &Entry::sequence);

    std::vector<Remnant>& lines = remains[task.id];
    if (task.status == TaskStatus::diverged)
      lines.emplace_back("diverged " + store.read_result(task.key));
    for (const Entry& entry : entries) lines.emplace_back(entry);
    for (const auto& [name, value] : store.read_published(task.key, std::nullopt)) {
      lines.emplace_back(concat("published `", name, "` ", value));
    }
    lines.emplace_back(
        concat(to_string(task.status), " in run ", task.run, " ", store.read_result(task.key)));
  }
  return remains;
}

/// The first difference, or empty.
std::string compare(const Remains& expected, const Remains& found) {
  constexpr std::size_t shown_bytes = 400;
  for (const auto& [id, lines] : expected) {
    const auto other = found.find(id);
    if (other == found.end()) return concat("task `", id, "` was never made");
    // Neither list is a prefix of the other, since each ends with its status.
    const auto [was, is] =
        std::ranges::mismatch(lines, other->second, {}, &Remnant::compared, &Remnant::compared);
    if (was != lines.end()) {
      return concat("task `", id, "` has ", is->shown.substr(0, shown_bytes), " in the place of ",
                    was->shown.substr(0, shown_bytes));
    }
  }
  return found.size() == expected.size() ? "" : "there are tasks that the first run did not make";
}

class Sweep {
 public:
  explicit Sweep(const std::function<void(TestRuntime&)>& scenario) : scenario_(&scenario) {}

  SweepReport run() && {
    const Remains expected = play(SIZE_MAX, RecoveryRoute::snapshot);
    report_.positions = positions_;
    for (std::size_t position = 0; position < report_.positions; ++position) {
      for (const RecoveryRoute route : {RecoveryRoute::snapshot, RecoveryRoute::journal}) {
        std::string difference;
        try {
          difference = compare(expected, play(position, route));
        } catch (const std::exception& error) {
          difference = concat("the scenario threw: ", error.what());
        }
        if (difference.empty()) continue;
        report_.differences.push_back(
            concat("after a crash before ", crash_, ", and recovery from ",
                   route == RecoveryRoute::snapshot ? "snapshots" : "journals", ", ", difference));
      }
    }
    report_.differences.insert(report_.differences.begin(), refusals_.begin(), refusals_.end());
    return std::move(report_);
  }

 private:
  Remains play(std::size_t crash_position, RecoveryRoute route) {
    const bool snapshots = route == RecoveryRoute::snapshot;
    TestRuntime runtime{{.snapshots = {.entries = snapshots ? 1U : 0U, .cpu_time = {}, .idle = {}},
                         .on_event = [this](const RuntimeEvent& event) { note(event); }}};
    Simulation& simulation = Simulation::of(runtime);
    positions_ = 0;
    simulation.crash_before([&](TaskWrite& write) {
      if (!snapshots) write.snapshot.reset();
      const bool ends = std::holds_alternative<Conclusion>(write.then) ||
                        std::holds_alternative<Continuation>(write.then);
      if ((write.entries.empty() && !ends) || positions_++ != crash_position) return false;
      crash_ =
          write.entries.empty()
              ? "the end of a run"
              : concat("entry ", write.entries.front().position, ", ",
                       describe_command(write.entries.front().kind, write.entries.front().name));
      return true;
    });
    (*scenario_)(runtime);
    simulation.settle();
    return read_remains(*simulation.reader());
  }

  void note(const RuntimeEvent& event) {
    using enum RuntimeEvent::Kind;
    if ((event.kind == snapshot_refused || event.kind == unsafe_state) &&
        event.task_name != schedule_task_name) {
      refusals_.insert(concat("in task `", event.task_id, "`, ", event.detail));
    }
    if (event.kind == recovered_from_snapshot) ++report_.recoveries_from_snapshot;
    if (event.kind == recovered_from_journal) ++report_.recoveries_from_journal;
  }

  const std::function<void(TestRuntime&)>* scenario_;
  SweepReport report_;
  std::set<std::string> refusals_;
  std::size_t positions_ = 0;
  std::string crash_;
};

}  // namespace

}  // namespace detail

SweepReport crash_sweep(const std::function<void(TestRuntime&)>& scenario) {
  detail::this_program().require_pinned("sweep crashes by both routes");
  return detail::Sweep{scenario}.run();
}

}  // namespace perdure
