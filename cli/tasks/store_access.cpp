#include "cli/tasks/store_access.hpp"

#include <perdure/postgres.hpp>

#include <filesystem>
#include <thread>

#include "cli/tasks/values.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/store/rules.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::tasks {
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

}  // namespace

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

TaskRecord find_task(Connection& store, std::string_view id) {
  check_name(id, "the task's id");
  auto task = store.find(id);
  if (!task) throw unknown_id(id);
  return std::move(*task);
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

void for_each_task(Connection& store, TaskFilter filter,
                   const std::function<void(const TaskRecord&)>& take) {
  filter.limit = tasks_per_read;
  for (auto page = store.list(filter); !page.empty(); page = store.list(filter)) {
    for (const TaskRecord& task : page) take(task);
    filter.after = page.back().key;
  }
}

}  // namespace perdure::detail::tasks
