#include <perdure/handle.hpp>

#include "runtime/engine/engine.hpp"
#include "runtime/task/failures.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

[[noreturn]] void fail_for_pruning(std::string_view id) {
  fail(Errc::unknown_task, "task `", id, "` has been pruned");
}

}  // namespace

TaskStatus HandleBase::status() const {
  require_client("read a task's status");
  const auto record = engine_->with_store([&](Connection& store) { return store.find(id_); });
  if (!record || record->key != key_) fail_for_pruning(id_);
  return record->status;
}

bool HandleBase::wait(Duration timeout) const {
  require_client("wait for a handle");
  return engine_->wait_until_settled(key_, timeout);
}

void HandleBase::read_result(ValueSink& sink) const {
  require_client("wait for a handle");
  std::optional<Standing> standing;
  // A retry may come between the wait and the read.
  for (;; engine_->wait_until_settled(key_, longest_duration)) {
    const bool stopped = engine_->has_stopped();
    standing = engine_->with_store([&](Connection& store) { return store.read_standing(key_); });
    if (!standing) fail_for_pruning(id_);
    if (has_settled(standing->status)) break;
    if (stopped) fail(Errc::shut_down, "the runtime stopped before task `", id_, "` ended");
  }

  const std::string& result = standing->result;
  if (standing->status != TaskStatus::succeeded)
    std::rethrow_exception(task_error(id_, Failure::from_json(result)));
  explaining(
      [&] {
        sink.check()(result);
        sink.read(result);
      },
      "the result of task `", id_, "` is not of the handle's type");
}

void HandleBase::when_settled(std::function<void()> callback) const {
  require_client("add a callback");
  engine_->when_settled(key_, std::move(callback));
}

void HandleBase::watch_published(std::string_view name, Duration timeout,
                                 const std::function<bool(std::string_view)>& accept) const {
  require_client("read a published value");
  std::string refused;
  engine_->watch_published(key_, timeout, [&] {
    auto values =
        engine_->with_store([&](Connection& store) { return store.read_published(key_, name); });
    if (values.empty() || values.begin()->second == refused) return false;
    refused = std::move(values.begin()->second);
    return explaining([&] { return accept(refused); }, "cannot read `", name, "` of task `", id_,
                      "`");
  });
}

}  // namespace perdure::detail
