#pragma once

#include <string_view>

namespace perdure {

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
