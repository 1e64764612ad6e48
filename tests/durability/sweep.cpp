#include "tests/durability/sweep.hpp"

#include <algorithm>
#include <random>

#include "tests/support/catch.hpp"

namespace perdure::test {

namespace {

bool changes_content(const DiskEvent& change) {
  return change.call == DiskCall::write || change.call == DiskCall::resize;
}

bool is_fault(const DiskEvent& event) { return event.call == DiskCall::fault; }

struct PowerCut {
  std::size_t before_event = 0;
  std::string said;
};

/// Plays a log, and gives each state that a power cut could leave with the latest such cut, when
/// the most had been acknowledged.
///
/// The power fails at each acknowledgement after the fault, and loses all that is not synced.
/// Failed writes are many, so after one it fails at the first alone. In a log without a fault, it
/// also fails just before each sync, and spares some of the unsynced changes.
std::map<Files, PowerCut> power_cuts(Disk& disk, const std::vector<DiskEvent>& events) {
  std::mt19937 random{1};
  std::vector<Disk::Luck> lucks{[](const DiskEvent&) { return false; }};
  const auto fault = std::ranges::find_if(events, is_fault);
  const bool is_undisturbed = fault == events.end();
  if (is_undisturbed) {
    lucks.insert(lucks.end(), {[](const DiskEvent&) { return true; }, changes_content,
                               std::not_fn(changes_content),
                               [&](const DiskEvent&) { return random() % 2 == 0; }});
  }

  const bool cuts_once = !is_undisturbed && std::next(fault)->call == DiskCall::write;

  std::map<Files, PowerCut> cuts;
  std::string said;
  for (auto event = events.begin(); event != events.end(); ++event) {
    const bool acknowledges = event->call == DiskCall::say;
    if (acknowledges) said += event->data;
    if (is_undisturbed ? acknowledges || event->call == DiskCall::sync
                       : acknowledges && event > fault && (!cuts_once || cuts.empty())) {
      for (const Disk::Luck& luck : lucks) {
        cuts[disk.after_power_cut(luck)] = {static_cast<std::size_t>(event - events.begin()), said};
      }
    }
    disk.apply(*event);
  }
  return cuts;
}

}  // namespace

void FaultSweep::sweep(const Files& before, const Words& command, const Judge& judge,
                       int stride) const {
  REQUIRE_FALSE(try_fault(before, command, judge, ""));
  for (const std::string kind : {"WATCH_FAIL=", "WATCH_KILL="}) {
    int call = 1;
    while (try_fault(before, command, judge, kind + std::to_string(call))) {
      call += kind == "WATCH_FAIL=" ? stride : 1;
    }
    REQUIRE(call > 1);
  }
}

Outcome FaultSweep::run_unsynced(const Words& command) const {
  return run_watched(command, "/dev/null", "");
}

Outcome FaultSweep::run_watched(const Words& command, const std::string& log,
                                const std::string& fault) const {
  Words settings{"LD_PRELOAD=" PERDURE_DISK_WATCHER, "ASAN_OPTIONS=verify_asan_link_order=0",
                 "WATCH_FOLDER=" + folder_, "WATCH_LOG=" + log};
  if (!fault.empty()) settings.push_back(fault);
  return run(command, settings);
}

bool FaultSweep::try_fault(const Files& before, const Words& command, const Judge& judge,
                           const std::string& fault) const {
  CAPTURE(command, fault);
  const std::string log = scratch_ / "log";
  std::vector<DiskEvent> events;
  const auto run_logged = [&](const std::string& setting) {
    write_file(log, "");
    Outcome outcome = run_watched(command, log, setting);
    std::ranges::move(parse_disk_log(read_file(log)), std::back_inserter(events));
    events.push_back({DiskCall::say, "", 0, outcome.status == 0 ? "succeeded\n" : "failed\n"});
    return outcome;
  };

  put_files(folder_, before);
  const Outcome first = run_logged(fault);
  CAPTURE(first.status, first.err);
  if (first.status != 0) {
    const bool is_reported = first.status == 1 && first.err.find(" error") != std::string::npos;
    REQUIRE((fault.starts_with("WATCH_KILL") ? first.status == 137 : is_reported));
    const Outcome second = run_logged("");
    CAPTURE(second.err);
    REQUIRE(second.status == 0);
  }
  const bool was_disturbed = std::ranges::any_of(events, is_fault);
  REQUIRE((was_disturbed || first.status == 0));

  Disk disk{before};
  const std::map<Files, PowerCut> cuts = power_cuts(disk, events);
  const bool log_has_every_change = disk.visible() == files_in(folder_);
  REQUIRE(log_has_every_change);
  if (!was_disturbed && !fault.empty()) return false;
  for (const auto& state : cuts) {
    const PowerCut& cut = state.second;
    CAPTURE(cut.before_event, cut.said);
    put_files(folder_, state.first);
    judge(cut.said);
  }
  return was_disturbed;
}

}  // namespace perdure::test
