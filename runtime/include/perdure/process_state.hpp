#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

namespace perdure {

namespace detail {
void declare_process_variable(const volatile void* variable, std::size_t bytes);
}

/// Declares that a global, a static or a `thread_local`, with all the memory that it owns, is the
/// process's own, as a cache or a logger is. Coroutines and tasks may then change it and read it.
/// Nothing of it is saved, so their results must not depend on what it holds.
///
/// Any thread or coroutine may call this, as often as it likes, before the snapshot that would be
/// refused. One call covers a `thread_local` on every thread. It returns true, so that it can be an
/// initializer:
///
///     const bool cache_is_declared = perdure::process_variable(cache);
template <class Variable>
bool process_variable(Variable& variable) {
  detail::declare_process_variable(std::addressof(variable), sizeof(Variable));
  return true;
}

/// The same for a variable that the caller cannot name in C++, such as one inside a static library.
/// `name` is as a refusal prints it. A `*` at its end stands for any rest, as in `"zlog::*"`.
/// Names come from the executable's symbols, which a stripped one lacks.
bool process_variable_named(std::string_view name);

/// Declares that a shared library's state belongs to the process, as a logger's or a cache's does.
/// A coroutine may then change it, and a resumed one finds the state of its new process. So no
/// result may depend on what the library remembers.
///
/// An update of the library refuses a resume only if the coroutine's heap has a block that the
/// library allocated.
///
/// `name` is that of its file, such as "libspdlog", and may go on with ".so" and a version. It need
/// not be loaded yet. Call this before the coroutine first uses the library, on any thread.
/// Throws `Errc::invalid_argument` if `name` is empty or has a slash.
void process_library(std::string_view name);

}  // namespace perdure
