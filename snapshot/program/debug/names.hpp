#pragma once

#include <string>
#include <string_view>

// GCC, Clang and the demangler each spell C++ names in their own way.

namespace perdure::detail::debug {

/// As a person would write it: `vector<string>`, without default arguments or hidden namespaces.
std::string tidy_name(std::string_view name);

/// Equal for two spellings of a name, unless it involves a lambda or an enumerator.
std::string name_key(std::string_view name);

/// The last component without its template arguments: `Node` for `graph::Node<int>`.
std::string_view stem_of(std::string_view name);

/// A demangled function's name without its parameter list.
std::string_view without_parameters(std::string_view function);

}  // namespace perdure::detail::debug
