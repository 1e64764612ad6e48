#include "runtime/task/failures.hpp"

#include <cxxabi.h>

#include <boost/core/demangle.hpp>
#include <perdure/future.hpp>

#include "schema/base/text.hpp"

namespace perdure {

StepFailed::StepFailed(const Facts& facts)
    : Error(Errc::step_failed,
            detail::concat(
                "step `", facts.step, "` failed",
                facts.attempts > 1 ? detail::concat(" after ", facts.attempts, " attempts") : "",
                ": ", facts.cause)),
      facts_(facts) {}

namespace detail {

Failure describe_exception(const std::exception_ptr& error, Errc code) {
  constexpr std::size_t max_message_bytes = 16 * 1024;
  Failure failure{.code = code};
  if (!error) {
    failure.message = "it gave no reason";
    return failure;
  }
  failure.type = boost::core::demangle(error.__cxa_exception_type()->name());
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    failure.message = std::string_view{thrown.what()}.substr(0, max_message_bytes);
  } catch (...) {
    failure.message = concat("it threw ", failure.type);
  }
  return failure;
}

std::exception_ptr step_error(std::string_view step, const Failure& failure) {
  if (failure.code == Errc::cancelled) {
    return std::make_exception_ptr(Cancelled{concat("step `", step, "` was cancelled")});
  }
  return std::make_exception_ptr(StepFailed{
      {std::string{step}, failure.message, failure.type, failure.attempts, failure.timed_out}});
}

std::exception_ptr task_error(std::string_view id, const Failure& failure) {
  if (failure.code == Errc::cancelled) {
    return std::make_exception_ptr(Cancelled{concat("task `", id, "` was cancelled")});
  }
  const char* what = failure.code == Errc::diverged  ? "` diverged: "
                     : failure.code == Errc::crashed ? "` is parked: "
                                                     : "` failed: ";
  return std::make_exception_ptr(Error{failure.code, concat("task `", id, what, failure.message)});
}

}  // namespace detail

}  // namespace perdure
