#include "runtime/store/sqlite/commit.hpp"

#include <algorithm>

#include "runtime/store/rules.hpp"
#include "runtime/store/sqlite/lifecycle.hpp"
#include "runtime/store/sqlite/reading.hpp"
#include "runtime/store/sqlite/task_row.hpp"
#include "runtime/store/stored_messages.hpp"

namespace perdure::detail::sqlite_store {

namespace {

class BatchWriter {
 public:
  BatchWriter(Database& db, TimePoint now, SoundLeases& sound)
      : db_(db), now_(now), sound_(sound), lifecycle_(db, now) {}

  Reply answer(const Submission& submission) {
    if (const auto key = key_of(db_, submission.id)) {
      const TaskRow task = load_task(db_, *key);
      if (task.name != submission.name ||
          !same_payload(first_input_of(db_, task.key), submission.input)) {
        return {.error = conflicting(submission, task.name)};
      }
      return reply(task, false);
    }
    if (auto error = name_error(submission)) return {.error = std::move(error)};
    TaskRow task;
    create(task, submission);
    return reply(task, true);
  }

  Reply answer(const Signal& signal) {
    const auto key = key_of(db_, signal.id);
    if (!key) return {.error = unknown_id(signal.id)};
    TaskRow task = load_task(db_, *key);
    const bool keyed = !signal.idempotency_key.empty();
    if (keyed && db_.exists("SELECT 1 FROM signal_keys WHERE task = ? AND name = ? AND key = ?",
                            task.key, signal.name, signal.idempotency_key)) {
      return reply(task, false);
    }
    if (has_ended(task.status)) return {.error = signal_too_late(signal.id, task.status)};
    if (keyed) {
      db_.execute("INSERT INTO signal_keys VALUES (?, ?, ?)", task.key, signal.name,
                  signal.idempotency_key);
    }
    lifecycle_.deliver(task, Message::Kind::signal, signal.name, 0, signal.payload,
                       signal.idempotency_key);
    return reply(task, true);
  }

  Reply answer(const Control& control) {
    const auto key = key_of(db_, control.id);
    if (!key) return {.error = unknown_id(control.id)};
    TaskRow task = load_task(db_, *key);
    sound_.erase(task.key);
    const ControlEffect effect =
        lifecycle_.control(task, control.action,
                           control.action == Control::Action::terminate ? Cancellation::terminated
                                                                        : Cancellation::requested);
    if (effect == ControlEffect::refuse) return {.error = refusal(control, task.status)};
    return reply(task, effect != ControlEffect::nothing);
  }

  /// False if the lease has ended. A write of entries alone leaves the task's row untouched.
  bool apply(const TaskWrite& write) {
    const TaskKey key = write.lease.task;
    const auto crashes = crashes_under(write.lease);
    if (!crashes) return false;

    db_.journals().append(key, write.entries);
    if (*crashes != 0 &&
        std::ranges::count(write.entries, EntryKind::step_succeeded, &Entry::kind) != 0) {
      db_.execute("UPDATE tasks SET crashes = 0 WHERE key = ?", key);
    }
    if (write.input) replace_input(db_, key, *write.input);
    for (const std::uint64_t number : write.set_aside) {
      db_.execute(
          "DELETE FROM signal_keys WHERE (task, name, key) ="
          " (SELECT task, name, idempotency_key FROM messages WHERE task = ? AND number = ?)",
          key, number);
    }
    for (const std::uint64_t number : write.consumed) {
      db_.execute("DELETE FROM messages WHERE task = ? AND number = ?", key, number);
    }
    for (const Spawn& child : write.spawns) spawn(key, child);
    for (const std::uint64_t sequence : write.detached) {
      db_.execute("UPDATE tasks SET parent = NULL WHERE parent = ? AND parent_sequence = ?", key,
                  sequence);
    }
    if (write.cancel_children_before != 0) {
      lifecycle_.cancel_children(key, write.cancel_children_before);
    }
    for (const auto& [name, payload] : write.published) {
      db_.execute(
          "INSERT INTO published VALUES (?1, ?2, ?3)"
          " ON CONFLICT (task, name) DO UPDATE SET payload = ?3",
          key, name, payload);
    }
    if (write.snapshot) replace_snapshot(key, *write.snapshot);
    if (!std::holds_alternative<std::monostate>(write.then)) give_up(write);
    return true;
  }

 private:
  static Reply reply(const TaskRow& task, bool changed) {
    return {.changed = changed, .task = task.key, .cookie = task.cookie};
  }

  /// Nothing if the lease has ended.
  std::optional<std::uint32_t> crashes_under(Lease lease) {
    const auto known = sound_.find(lease.task);
    if (known != sound_.end() && known->second == lease.generation) return 0;
    const auto crashes = db_.value<std::uint32_t>(
        "SELECT crashes FROM tasks WHERE key = ? AND generation = ? AND held", lease.task,
        lease.generation);
    if (crashes == 0U) sound_[lease.task] = lease.generation;
    return crashes;
  }

  std::optional<Error> name_error(const Submission& submission) {
    if (!submission.check_name ||
        db_.exists("SELECT 1 FROM definitions WHERE name = ?", submission.name) ||
        db_.exists("SELECT 1 FROM worker WHERE number = 0")) {
      return std::nullopt;
    }
    return unknown_name(submission.name,
                        db_.column<std::string>("SELECT name FROM definitions ORDER BY name"));
  }

  void create(TaskRow& task, const Submission& submission) {
    task.id = submission.id;
    task.name = submission.name;
    task.cookie = submission.cookie;
    task.options = submission.options;
    task.submitted_at = now_;
    task.first_sequence = last_sequence_under(db_, task.id) + 1;
    if (task.options.start_at > now_) task.due = task.options.start_at;
    insert_task(db_, task);
    db_.execute("INSERT INTO inputs VALUES (?, ?)", task.key, submission.input);
  }

  void spawn(TaskKey parent_key, const Spawn& command) {
    TaskRow parent = load_task(db_, parent_key);
    const Submission& submission = command.child;
    const auto error =
        key_of(db_, submission.id) ? id_taken(submission.id) : name_error(submission);
    if (error) {
      lifecycle_.deliver(parent, Message::Kind::child_failed, "", command.sequence,
                         unborn_result(*error));
      return;
    }
    TaskRow child;
    child.parent = parent.key;
    child.parent_id = parent.id;
    child.parent_sequence = command.sequence;
    create(child, submission);
  }

  void replace_snapshot(TaskKey key, const StoredSnapshot& snapshot) {
    // The new one then takes the old one's pages, which would otherwise be written too, as zeros.
    db_.execute("DELETE FROM snapshots WHERE task = ?", key);
    db_.execute("INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)", key, snapshot.position,
                snapshot.build_id, std::as_bytes(std::span{snapshot.progress}),
                std::span{snapshot.image});
    db_.execute("UPDATE tasks SET distrust_snapshot = 0 WHERE key = ? AND distrust_snapshot", key);
  }

  void give_up(const TaskWrite& write) {
    sound_.erase(write.lease.task);
    TaskRow task = load_task(db_, write.lease.task);
    if (const auto* release = std::get_if<Release>(&write.then)) {
      lifecycle_.release(task, *release);
    } else if (const auto* next = std::get_if<Continuation>(&write.then)) {
      lifecycle_.continue_as_new(task, *next);
    } else if (const auto* deferral = std::get_if<Deferral>(&write.then)) {
      lifecycle_.defer(task, *deferral);
    } else {
      const auto& conclusion = std::get<Conclusion>(write.then);
      lifecycle_.conclude(task, conclusion.status, conclusion.result);
    }
  }

  Database& db_;
  TimePoint now_;
  SoundLeases& sound_;
  Lifecycle lifecycle_;
};

}  // namespace

Committed Committer::commit(const Batch& batch) {
  Transaction transaction{db_,
                          batch.sync ? Transaction::Kind::synced_write : Transaction::Kind::write};
  const Database::Version version = db_.version();
  if (std::exchange(version_, std::nullopt) != version) sound_ = SoundLeases{};
  BatchWriter writer{db_, batch.now, sound_};
  Committed committed;
  for (const Request& request : batch.requests) {
    committed.replies.push_back(
        std::visit([&](const auto& one) { return writer.answer(one); }, request));
  }
  for (const TaskWrite& write : batch.writes) {
    if (!writer.apply(write)) committed.lost.push_back(write.lease);
  }
  transaction.commit();
  version_ = {version.own_commits + 1, version.of_others};
  return committed;
}

}  // namespace perdure::detail::sqlite_store
