#include "runtime/outside/variables/exemptions.hpp"

#include <perdure/process_state.hpp>

#include <cxxabi.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <iostream>
#include <mutex>
#include <string>

#include "runtime/memory/context.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {
namespace {

/// A `thread_local` of the calling thread gets its address for all threads.
Range place_of(Address address, std::size_t bytes) {
  const Range own = this_program().thread_locals();
  if (own.contains(address))
    address += this_program().executable().thread_variables.begin - own.begin;
  return {address, address + bytes};
}

template <class... Variables>
std::vector<Range> places_of(Variables&... variables) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some of the variables are pointers.
  return {place_of(address_of(&variables), sizeof variables)...};
}

bool matches(std::string_view pattern, std::string_view name) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

struct Exemptions {
  Exemptions() {
    ranges.push_back(place_of(address_of(abi::__cxa_get_globals()), 2 * sizeof(Address)));
  }

  std::mutex mutex;
  /// The streams' formats are carried, and the rest of them is buffers.
  std::vector<Range> ranges =
      places_of(std::cout, std::cerr, std::clog, std::cin, std::wcout, std::wcerr, std::wclog,
                std::wcin, stdout, stderr, stdin, std::__once_call, std::__once_callable);
  std::vector<std::string> patterns{"perdure::detail::*",
                                    "google::protobuf::*",
                                    "spdlog::*",
                                    "descriptor_table_*",
                                    "file_level_metadata_*",
                                    "file_level_enum_descriptors_*",
                                    "c_locale_impl",
                                    "guard variable for *",
                                    "__tls_guard",
                                    "__gcov*",
                                    "__profc_*"};
};

constinit std::atomic<std::uint64_t> declarations = 0;

// The program may declare a variable before `main`, or after it.
Exemptions& exemptions() {
  static Exemptions& all = *new Exemptions;
  return all;
}

}  // namespace

std::uint64_t declaration_count() { return declarations.load(std::memory_order_acquire); }

std::vector<Range> without_exempt(Range bytes, std::string_view name) {
  Exemptions& all = exemptions();
  const std::lock_guard lock{all.mutex};
  // Protobuf caches a size in the constant that stands for an empty message.
  if (name.ends_with("_default_instance_") ||
      std::ranges::any_of(all.patterns, [&](const auto& one) { return matches(one, name); })) {
    return {};
  }
  std::vector<Range> parts{bytes};
  for (const Range hole : all.ranges) {
    if (hole.end <= bytes.begin || bytes.end <= hole.begin) continue;
    std::vector<Range> left;
    for (const Range part : parts) {
      if (part.begin < hole.begin) left.push_back({part.begin, std::min(part.end, hole.begin)});
      if (hole.end < part.end) left.push_back({std::max(part.begin, hole.end), part.end});
    }
    parts = std::move(left);
  }
  return parts;
}

bool is_declared_object(Address address) {
  Exemptions& all = exemptions();
  const std::lock_guard lock{all.mutex};
  return std::ranges::any_of(all.ranges, [&](Range range) { return range.contains(address); });
}

void declare_process_variable(const volatile void* variable, std::size_t bytes) {
  const ProcessHeapScope process_heap;
  const Range place = place_of(address_of(variable), bytes);
  Exemptions& all = exemptions();
  const std::lock_guard lock{all.mutex};
  if (std::ranges::count(all.ranges, place) != 0) return;
  all.ranges.push_back(place);
  ++declarations;
}

}  // namespace perdure::detail

bool perdure::process_variable_named(std::string_view name) {
  const detail::ProcessHeapScope process_heap;
  detail::Exemptions& all = detail::exemptions();
  const std::lock_guard lock{all.mutex};
  if (std::ranges::count(all.patterns, name) == 0) {
    all.patterns.emplace_back(name);
    ++detail::declarations;
  }
  return true;
}
