#include "cli/query/task_store.hpp"

#include <perdure/postgres.hpp>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "runtime/store/connection.hpp"
#include "runtime/store/history.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/store/rules.hpp"
#include "runtime/store/stored_messages.hpp"
#include "schema/base/random_word.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::query {
namespace {

/// Whether it begins like `host=db` or `dbname = orders`.
bool is_keyword_string(std::string_view location) {
  const std::size_t equals = location.find('=');
  return equals != std::string_view::npos &&
         location.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_ \t\n") ==
             equals;
}

void check_file_is_there(const std::filesystem::path& path) {
  std::error_code failure;
  if (!std::filesystem::exists(path, failure)) {
    fail(Errc::io, "there is no store at ", path.native(), ": ",
         failure ? failure.message() : "no such file");
  }
  // Opening it would make it a store.
  if (std::filesystem::file_size(path, failure) == 0) {
    fail(Errc::unrecognized, "there is no store at ", path.native(), ": the file is empty");
  }
}

std::shared_ptr<Connection> open_store(const std::string& location, IfMissing if_missing) {
  if (location.starts_with("postgres://") || location.starts_with("postgresql://") ||
      is_keyword_string(location)) {
    return Connection::open(postgres(location));
  }
  if (location.find("://") != std::string::npos ||
      location.find("password=") != std::string::npos) {
    fail(Errc::invalid_argument,
         "the store must be a file's path, a URL that begins with postgres:// or postgresql://, or "
         "libpq's keywords, such as 'host=db dbname=orders'");
  }
  if (if_missing == IfMissing::refuse) check_file_is_there(location);
  return Connection::open(sqlite(location));
}

bool commit_request(Connection& store, Request request) {
  Batch batch{.now = now()};
  batch.requests.push_back(std::move(request));
  for (int attempt = 1;; ++attempt) {
    try {
      const Reply reply = store.commit(batch).replies.at(0);
      if (reply.error) throw Error{*reply.error};
      return reply.changed;
    } catch (const Error& error) {
      if (error.code() != Errc::unavailable) throw;
      if (attempt == 4) fail(error.code(), error.what(), "; the change may have been made, or not");
    }
    std::this_thread::sleep_for(attempt * std::chrono::milliseconds{300});
  }
}

}  // namespace

TimePoint now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

TaskStore::TaskStore(const std::string& location, IfMissing if_missing)
    : connection_(open_store(location, if_missing)) {}

TaskRecord TaskStore::find(std::string_view id) const {
  check_name(id, "the task's id");
  auto task = connection_->find(id);
  if (!task) throw unknown_id(id);
  return std::move(*task);
}

TaskPage TaskStore::list(TaskFilter filter) const {
  filter.limit = std::clamp<std::size_t>(filter.limit, 1, tasks_per_read) + 1;
  TaskPage page{connection_->list(filter), std::nullopt};
  if (page.tasks.size() == filter.limit) {
    page.tasks.pop_back();
    page.next = page.tasks.back().key;
  }
  return page;
}

void TaskStore::for_each(TaskFilter filter,
                         const std::function<void(const TaskRecord&)>& take) const {
  filter.limit = tasks_per_read;
  for (auto page = connection_->list(filter); !page.empty(); page = connection_->list(filter)) {
    for (const TaskRecord& task : page) take(task);
    filter.after = page.back().key;
  }
}

TaskProgress TaskStore::progress(std::string_view id) const {
  TaskProgress progress{find(id)};
  const TaskRecord& task = progress.task;
  const bool may_be_deferred = task.status == TaskStatus::pending && task.generation != 0;
  if (!may_be_deferred && !has_settled(task.status)) return progress;
  const std::string result = connection_->read_result(task.key);
  // A retry in between would make it another status's result.
  const TaskRecord later = find(id);
  if (later.status != task.status) return progress;
  if (may_be_deferred) {
    if (!result.empty()) progress.deferral = Failure::from_json(result).message;
  } else if (later.generation == task.generation) {
    progress.result = plain_json(result);
  }
  return progress;
}

void TaskStore::write_history(std::ostream& out, const TaskRecord& task) const {
  detail::write_history(out, *connection_, task);
}

std::optional<StoredSnapshot> TaskStore::snapshot(const TaskRecord& task) const {
  return connection_->read_snapshot(task.key);
}

std::vector<BuildRecord> TaskStore::builds() const { return connection_->builds(); }

bool TaskStore::submit(Submission submission) {
  check_submission(submission);
  submission.cookie = new_cookie();
  return commit_request(*connection_, std::move(submission));
}

bool TaskStore::signal(Signal signal) {
  check_name(signal.id, "the task's id");
  check_signal(signal);
  return commit_request(*connection_, std::move(signal));
}

bool TaskStore::control(Control control) {
  check_name(control.id, "the task's id");
  return commit_request(*connection_, std::move(control));
}

std::uint64_t TaskStore::prune(TimePoint before, const TaskFilter& filter) {
  return connection_->prune(before, filter);
}

std::uint64_t TaskStore::count_prunable(TimePoint before, const TaskFilter& filter) const {
  std::uint64_t count = 0;
  for_each(filter, [&](const TaskRecord& task) {
    if (has_ended(task.status) && task.ended_at < before) ++count;
  });
  return count;
}

std::vector<QueueRecord> TaskStore::queues() const { return connection_->queues(); }

std::optional<QueueRecord> TaskStore::find_queue(std::string_view name) const {
  for (QueueRecord& queue : queues()) {
    if (queue.name == name) return std::move(queue);
  }
  return std::nullopt;
}

void TaskStore::limit_queue(std::string_view name, const QueueLimits& limits) {
  check_name(name, "the queue's name");
  connection_->limit_queue(name, limits);
}

void TaskStore::pause_queue(std::string_view name, bool paused) {
  check_name(name, "the queue's name");
  connection_->pause_queue(name, paused);
}

}  // namespace perdure::detail::query
