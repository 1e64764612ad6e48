#include "runtime/store/sqlite/membership.hpp"

#include <algorithm>

#include "runtime/store/sqlite/lifecycle.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// How many notices that have been read are worth a write of their own to delete.
constexpr std::int64_t max_stale_notices = 1000;

}  // namespace

Membership::Membership(Database& db, const Worker& worker) : db_(db) {
  claimant_.names = {worker.names.begin(), worker.names.end()};
  Transaction transaction{db, Transaction::Kind::synced_write};
  db.execute("UPDATE worker SET number = number + 1, id = ?", worker.id);
  number_ = db.value<std::int64_t>("SELECT number FROM worker").value_or(0);
  db.execute("INSERT OR IGNORE INTO builds (id) VALUES (?)", worker.build_id);
  claimant_.build =
      db.value<std::int64_t>("SELECT number FROM builds WHERE id = ?", worker.build_id).value_or(0);
  claimant_.served = db.value<std::int64_t>("SELECT max(served) FROM queues").value_or(0);
  for (const auto& name : claimant_.names) {
    db.execute("INSERT OR IGNORE INTO definitions VALUES (?)", name);
  }
  free_held_tasks();

  for (const TaskKey key :
       db.column<TaskKey>("SELECT key FROM tasks INDEXED BY tasks_by_status"
                          " WHERE status IN (?1, ?2) AND (status = ?1 OR build != ?3)",
                          TaskStatus::diverged, TaskStatus::crashed, claimant_.build)) {
    TaskRow task = load_task(db, key);
    if (claimant_.names.contains(task.name)) Lifecycle{db, TimePoint{}}.unpark(task);
  }
  for (const TaskKey key : db.column<TaskKey>("SELECT task FROM deferred")) {
    TaskRow task = load_task(db, key);
    if (claimant_.names.contains(task.name)) Lifecycle{db, TimePoint{}}.end_deferral(task);
  }
  transaction.commit();
}

Poll Membership::poll(TimePoint now, std::size_t max_claims) {
  const bool claiming = max_claims != 0;
  const Database::Version version = [&] {
    const Transaction transaction{db_, Transaction::Kind::read};
    return db_.version();
  }();
  if (lull_ && lull_->database_version == version && lull_->claiming == claiming &&
      now < lull_->until.value_or(TimePoint::max())) {
    Poll nothing;
    nothing.next_at = lull_->until;
    return nothing;
  }
  auto findings = look(now, claiming);
  if (!findings) return accept(work(now, max_claims));
  lull_ = {version, claiming, findings->poll.next_at};
  return accept(std::move(*findings));
}

void Membership::follow(const Batch& batch, const Committed& committed) {
  for (const TaskWrite& write : batch.writes) {
    if (std::holds_alternative<std::monostate>(write.then)) continue;
    const auto held = held_.find(write.lease.task);
    if (held != held_.end() && held->second.generation == write.lease.generation &&
        std::ranges::count(committed.lost, write.lease) == 0) {
      held_.erase(held);
    }
  }
}

void Membership::leave() {
  Transaction transaction{db_, Transaction::Kind::synced_write};
  if (!is_replaced()) free_held_tasks();
  transaction.commit();
}

std::optional<Membership::Findings> Membership::look(TimePoint now, bool claiming) {
  const Transaction transaction{db_, Transaction::Kind::read};
  Findings findings;
  if (is_replaced()) {
    for (const auto& [task, held] : held_) findings.poll.lost.push_back({task, held.generation});
    return findings;
  }
  if (last_notice_ - first_kept_notice_ > max_stale_notices) return std::nullopt;
  const auto next_at = Claimer{db_, claimant_, now}.next_work(claiming);
  if (next_at && *next_at <= now) return std::nullopt;
  findings.poll.next_at = next_at;
  read_notices(findings);
  return findings;
}

Membership::Findings Membership::work(TimePoint now, std::size_t max_claims) {
  Transaction transaction{db_, Transaction::Kind::write};
  Findings findings;
  if (is_replaced()) return findings;
  Claimer claimer{db_, claimant_, now};
  findings.poll.claims = claimer.claim(max_claims);
  if (const auto at = claimer.next_work(max_claims != 0))
    findings.poll.next_at = std::max(*at, now);
  read_notices(findings);
  // The last one stays, so that SQLite gives the next a greater number.
  db_.execute("DELETE FROM notices WHERE number < ?", findings.last_notice);
  transaction.commit();
  first_kept_notice_ = findings.last_notice;
  return findings;
}

bool Membership::is_replaced() {
  return db_.value<std::int64_t>("SELECT number FROM worker") != number_;
}

void Membership::read_notices(Findings& findings) {
  findings.last_notice = last_notice_;
  std::set<TaskKey> noticed;
  auto rows =
      db_.query("SELECT number, task FROM notices WHERE number > ? ORDER BY number", last_notice_);
  for (TaskKey task{}; rows.next(findings.last_notice, task);) noticed.insert(task);

  for (const TaskKey task : noticed) {
    const auto held = held_.find(task);
    if (held == held_.end()) continue;
    const Lease lease{task, held->second.generation};
    const auto version = db_.value<std::uint64_t>(
        "SELECT inbox_version FROM tasks WHERE key = ? AND generation = ? AND held", task,
        lease.generation);
    if (!version) {
      findings.poll.lost.push_back(lease);
    } else if (*version != held->second.inbox_version) {
      findings.poll.notified.push_back(lease);
      findings.inbox_versions[task] = *version;
    }
  }
}

Poll Membership::accept(Findings findings) {
  last_notice_ = std::max(last_notice_, findings.last_notice);
  for (const auto& [task, version] : findings.inbox_versions) held_[task].inbox_version = version;
  for (const Lease& lease : findings.poll.lost) held_.erase(lease.task);
  for (const Claim& claim : findings.poll.claims) {
    held_[claim.lease.task] = {claim.lease.generation, claim.inbox_version};
  }
  return std::move(findings.poll);
}

void Membership::free_held_tasks() {
  db_.execute("UPDATE tasks INDEXED BY tasks_held SET held = 0, due = ? WHERE held",
              at_once(TimePoint{}));
  db_.execute("DELETE FROM notices");
}

}  // namespace perdure::detail::sqlite_store
