#include "snapshot/inspect/names.hpp"

#include <boost/core/demangle.hpp>

#include <algorithm>

#include "schema/base/printable.hpp"
#include "snapshot/program/debug/names.hpp"

namespace perdure::detail::inspect {
namespace {

constexpr std::size_t longest_name = 1000;

}  // namespace

std::string tidy(std::string_view name) {
  return printable(name.substr(0, longest_name)) + (name.size() > longest_name ? "..." : "");
}

std::string demangled(const std::string& name) {
  // Each substitution ends in an underscore, and can double the length of the result.
  constexpr std::ptrdiff_t most_substitutions = 12;
  if (name.size() > longest_name || std::ranges::count(name, '_') > most_substitutions) {
    return tidy(name);
  }
  return tidy(debug::tidy_name(boost::core::demangle(name.c_str())));
}

}  // namespace perdure::detail::inspect
