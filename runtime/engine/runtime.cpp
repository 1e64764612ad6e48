#include <perdure/runtime.hpp>

#include <boost/core/demangle.hpp>

#include "runtime/engine/engine.hpp"
#include "runtime/engine/schedule_task.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/store/rules.hpp"
#include "schema/base/text.hpp"

namespace perdure {

namespace {

using detail::Connection;
using detail::Control;

/// Encodes a task's arguments, and checks them against this runtime's definition, if it has one.
std::string checked_input(detail::Engine& engine, std::string_view name,
                          const detail::ValueSource& source) {
  std::string input =
      detail::explaining([&] { return source.write(); }, "its input cannot be stored");
  if (const detail::Definition* definition = engine.definition(name)) {
    detail::explaining([&] { definition->check_input(input); }, "its input does not fit `", name,
                       "`");
  }
  return input;
}

bool control(detail::Engine& engine, std::string_view id, Control::Action action) {
  detail::require_client("give orders to a task");
  detail::check_name(id, "a task's id");
  return engine.ask(Control{std::string{id}, action}).changed;
}

template <class Change>
void change_queue(detail::Engine& engine, std::string_view queue, const Change& change) {
  detail::require_client("change a queue");
  detail::check_name(queue, "a queue's name");
  engine.with_store(change);
  engine.poll_soon();
}

}  // namespace

Runtime::Runtime(detail::Engine& shared) : engine_(shared.shared_from_this()) {}

Runtime::~Runtime() { engine_->close(); }

void Runtime::add_definition(std::string_view name, detail::Definition definition) {
  engine_->define(name, std::move(definition));
}

void Runtime::add_service(const std::type_info& type, std::shared_ptr<void> object, bool is_const) {
  if (!object || !engine_->services().add(type, {std::move(object), is_const})) {
    detail::fail(Errc::invalid_argument, "cannot provide a ", boost::core::demangle(type.name()),
                 ": it is null, or one has been provided already");
  }
}

void Runtime::start() { engine_->start(); }

bool Runtime::stop(Duration grace) {
  detail::require_client("shut the runtime down");
  return engine_->stop(grace);
}

detail::HandleBase Runtime::add_task(const SubmitOptions& options, std::string_view name,
                                     std::string_view id, const detail::ValueSource& input) {
  detail::require_client("submit");
  const auto submit = [&] {
    detail::Submission submission{.id = std::string{id},
                                  .name = std::string{name},
                                  .input = {},
                                  .cookie = engine_->environment().cookie(id),
                                  .options = options,
                                  .check_name = engine_->definition(name) == nullptr};
    detail::check_submission(submission);
    submission.input = checked_input(*engine_, name, input);
    return engine_->ask(std::move(submission));
  };
  const detail::Reply reply =
      detail::explaining(submit, "cannot submit `", id.substr(0, max_name_bytes), "`");
  return {engine_, reply.task, id};
}

detail::HandleBase Runtime::find_task(std::string_view id) const {
  detail::require_client("look for a task");
  detail::check_name(id, "a task's id");
  const auto record = engine_->with_store([&](Connection& store) { return store.find(id); });
  if (!record) throw detail::unknown_id(id);
  return {engine_, record->key, id};
}

bool Runtime::add_signal(std::string_view id, std::string_view name,
                         const detail::ValueSource& value, const SignalOptions& options) {
  detail::require_client("signal");
  detail::Signal signal{std::string{id}, std::string{name}, {}, options.idempotency_key};
  detail::check_signal(signal);
  signal.payload =
      detail::explaining([&] { return value.write(); }, "cannot send signal `", name, "`");
  return engine_->ask(std::move(signal)).changed;
}

bool Runtime::cancel(std::string_view id) { return control(*engine_, id, Control::Action::cancel); }

bool Runtime::terminate(std::string_view id) {
  return control(*engine_, id, Control::Action::terminate);
}

bool Runtime::pause(std::string_view id) { return control(*engine_, id, Control::Action::pause); }

bool Runtime::resume(std::string_view id) { return control(*engine_, id, Control::Action::resume); }

bool Runtime::retry(std::string_view id) { return control(*engine_, id, Control::Action::retry); }

void Runtime::limit_queue(std::string_view queue, const QueueLimits& limits) {
  if (limits.starts != 0 && (limits.per <= Duration{} || limits.per > detail::longest_duration)) {
    detail::fail(Errc::invalid_argument,
                 "a queue's rate needs a `per` from 1 microsecond to 1,000 years");
  }
  change_queue(*engine_, queue, [&](Connection& store) { store.limit_queue(queue, limits); });
}

void Runtime::pause_queue(std::string_view queue) {
  change_queue(*engine_, queue, [&](Connection& store) { store.pause_queue(queue, true); });
}

void Runtime::resume_queue(std::string_view queue) {
  change_queue(*engine_, queue, [&](Connection& store) { store.pause_queue(queue, false); });
}

void Runtime::set_schedule(std::string_view schedule_name, const Schedule& when,
                           std::string_view name, const detail::ValueSource& input) {
  detail::require_client("set a schedule");
  detail::explaining(
      [&] {
        detail::put_schedule(*engine_, schedule_name, when, name,
                             checked_input(*engine_, name, input));
      },
      "cannot set schedule `", schedule_name.substr(0, max_name_bytes), "`");
}

void Runtime::unschedule(std::string_view schedule_name) {
  detail::require_client("remove a schedule");
  detail::remove_schedule(*engine_, schedule_name);
}

RuntimeCounters Runtime::counters() const { return engine_->counters(); }

}  // namespace perdure
