#include "runtime/store/postgres/membership.hpp"

#include <algorithm>
#include <utility>

#include "runtime/store/flow.hpp"
#include "runtime/store/postgres/schema.hpp"
#include "schema/base/json_text.hpp"

namespace perdure::detail::pg {

namespace {

/// Other workers start nothing while a poll does, so one poll does not take long.
constexpr std::size_t max_claims_per_poll = 1000;
/// How long a due task is left to a live worker of the build that wrote its snapshot.
constexpr Duration build_patience = std::chrono::seconds{2};

}  // namespace

std::string Session::sign(Json args) const {
  args["version"] = schema_version;
  args["session"] = id;
  args["acknowledged"] = acknowledged;
  args["epoch"] = epoch;
  args["now"] = unix_us(now);
  return ascii_json(args);
}

Membership::Membership(Link& link, Session& session, Worker worker)
    : link_(link), session_(session), worker_(std::move(worker)) {
  link_.listen(session_.id);
  enrol("join");
}

Link::Answer Membership::enrol(std::string_view operation) {
  Json keys = Json::array();
  for (const auto& [task, held] : held_) keys.push_back(task);
  ++session_.epoch;
  return link_.run(operation, session_.sign({{"worker_id", worker_.id},
                                             {"build_id", worker_.build_id},
                                             {"names", worker_.names},
                                             {"lease", worker_.lease.count()},
                                             {"held", std::move(keys)}}));
}

void Membership::take_stock() {
  const Link::Answer answer = enrol("enrol");
  std::map<TaskKey, Held> found;
  for (const auto& [task, held] : held_) found[task];
  for (const Json& row : answer.json) found[row.at(0)] = {row.at(1), row.at(2)};
  for (const auto& [task, held] : found) learn(task, held);
}

void Membership::learn(TaskKey task, Held found) {
  const auto held = held_.find(task);
  if (held == held_.end()) return;
  const Lease lease{task, held->second.generation};
  if (found.generation != lease.generation) {
    // The retry of that batch tells whether it was the worker's own write.
    if (ending_.contains(lease)) return;
    news_.lost.push_back(lease);
    held_.erase(held);
  } else if (found.inbox_version != held->second.inbox_version) {
    news_.notified.push_back(lease);
    held->second.inbox_version = found.inbox_version;
  }
}

Poll Membership::poll(std::size_t max_claims) {
  link_.drain();
  const Json args{{"room", std::min(max_claims, max_claims_per_poll)},
                  {"input_room", claim_input_bytes},
                  {"patience", build_patience.count()}};
  for (;;) {
    if (std::exchange(in_doubt_, true)) take_stock();
    const Link::Answer answer = link_.run("poll", session_.sign(args));
    if (answer.json.is_null()) continue;
    in_doubt_ = false;

    for (const Json& row : answer.json.at("news")) learn(row.at(0), {row.at(1), row.at(2)});
    accept_claims(answer);
    if (const Json& next = answer.json.at("next_at"); !next.is_null()) {
      news_.next_at = std::max(session_.now, TimePoint{Duration{next.get<std::int64_t>()}});
    }
    return std::exchange(news_, {});
  }
}

void Membership::accept_claims(const Link::Answer& answer) {
  std::string_view inputs = answer.inputs;
  for (const Json& row : answer.json.at("claims")) {
    const std::size_t input_size = row.at(5);
    Claim claim{.lease = {row.at(0), row.at(1)},
                .id = row.at(2),
                .name = row.at(3),
                .cookie = row.at(4),
                .input = std::string{inputs.substr(0, input_size)},
                .first_sequence = row.at(6),
                .entries = row.at(7),
                .started = row.at(8),
                .snapshot_build_id = std::nullopt,
                .distrust_snapshot = row.at(10),
                .inbox_version = row.at(11),
                .clock = TimePoint{Duration{row.at(12).get<std::int64_t>()}},
                .has_scarce_place = row.at(13)};
    if (!row.at(9).is_null()) claim.snapshot_build_id = row.at(9).get<std::string>();
    inputs.remove_prefix(claim.input.size());
    // A task can be lost and claimed again before the notice of its loss is read.
    learn(claim.lease.task, {});
    held_[claim.lease.task] = {claim.lease.generation, claim.inbox_version, claim.entries};
    news_.claims.push_back(std::move(claim));
  }
}

void Membership::leave() {
  ++session_.epoch;
  in_doubt_ = true;
  link_.run("leave", session_.sign({}));
}

void Membership::expect(const Batch& batch) {
  ending_.clear();
  for (const TaskWrite& write : batch.writes) {
    if (!std::holds_alternative<std::monostate>(write.then)) ending_.insert(write.lease);
  }
}

std::optional<std::uint64_t> Membership::journal_length(Lease lease) const {
  const auto held = held_.find(lease.task);
  if (in_doubt_ || held == held_.end() || held->second.generation != lease.generation) {
    return std::nullopt;
  }
  return held->second.entries;
}

void Membership::follow(const Batch& batch, const std::set<Lease>& refused) {
  for (const TaskWrite& write : batch.writes) {
    const auto held = held_.find(write.lease.task);
    if (held != held_.end() && held->second.generation == write.lease.generation &&
        !write.entries.empty()) {
      held->second.entries = write.entries.back().position + 1;
    }
  }
  for (const Lease& lease : std::exchange(ending_, {})) {
    const auto held = held_.find(lease.task);
    if (held == held_.end() || held->second.generation != lease.generation) continue;
    if (refused.contains(lease)) news_.lost.push_back(lease);
    held_.erase(held);
  }
}

}  // namespace perdure::detail::pg
