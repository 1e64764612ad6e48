#pragma once

// Exceptions on their way into a journal, and back.

#include <exception>
#include <string_view>

#include "runtime/store/entry.hpp"

namespace perdure::detail {

/// The type and the first 16 KiB of the message.
Failure describe_exception(const std::exception_ptr& error, Errc code);

/// What a task gets for a failed step. It is allocated on the present heap.
std::exception_ptr step_error(std::string_view step, const Failure& failure);

/// What a parent or a client gets for a task that did not succeed.
std::exception_ptr task_error(std::string_view id, const Failure& failure);

}  // namespace perdure::detail
