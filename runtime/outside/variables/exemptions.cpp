#include "runtime/outside/variables/exemptions.hpp"

#include <perdure/process_state.hpp>

#include <cxxabi.h>
#include <google/protobuf/message.h>

#include <cstdio>
#include <iostream>
#include <mutex>

#include "runtime/memory/context.hpp"
#include "snapshot/program/code/initializer_effect.hpp"
#include "snapshot/program/effects/declared_variables.hpp"
#include "snapshot/program/effects/static_libraries.hpp"
#include "snapshot/program/program.hpp"

// A private member of libstdc++, which a pinned program has. Null in any other.
extern "C" [[gnu::weak]] void* perdure_c_locale asm("_ZNSt6locale5facet11_S_c_localeE");
// Protobuf's cache of arenas, which snapshots use too.
extern "C" __thread char perdure_arena_cache[32] asm(
    "_ZN6google8protobuf8internal15ThreadSafeArena13thread_cache_E");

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
void add_all(DeclaredVariables& all, Variables&... variables) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some of the variables are pointers.
  (all.add(place_of(address_of(&variables), sizeof variables)), ...);
}

/// Not inlined, or a stripped program would take these variables for what the guard initializes.
[[gnu::noinline]] const DeclaredVariables& list_bookkeeping() {
  auto& all = *new DeclaredVariables;
  // The streams' formats are carried, and the rest of them is buffers.
  add_all(all, std::cout, std::cerr, std::clog, std::cin, std::wcout, std::wcerr, std::wclog,
          std::wcin, stdout, stderr, stdin, std::__once_call, std::__once_callable);
  all.add(place_of(address_of(abi::__cxa_get_globals()), 2 * sizeof(Address)));
  // A stripped program has no names by which to know these.
  add_all(all, perdure_arena_cache, *google::protobuf::DescriptorPool::internal_generated_pool(),
          *google::protobuf::MessageFactory::generated_factory());
  if (const Address locale = address_of(&perdure_c_locale); locale != 0)
    all.add(Range{locale, locale + sizeof locale});
  for (const std::string_view pattern :
       {"perdure::detail::*", "google::protobuf::*", "descriptor_table_*", "file_level_metadata_*",
        "file_level_enum_descriptors_*", "guard variable for *", "__tls_guard", "__gcov*",
        "__profc_*", "__libc_single_threaded*", "__asan*", "__lsan*", "__tsan*", "__sanitizer*"}) {
    all.add(pattern);
  }
  return all;
}

const DeclaredVariables& bookkeeping() {
  static const DeclaredVariables& known = list_bookkeeping();
  return known;
}

bool is_bookkeeping(std::string_view name) {
  if (name.starts_with("spdlog::"))
    return name != "spdlog::details::registry::instance()::s_instance";
  // Protobuf caches a size in the constant that stands for an empty message. Abseil shuffles the
  // order of its tables, which also depends on addresses.
  return name.ends_with("_default_instance_") || is_private_to_standard_library(name) ||
         is_among(name, "absl::*container_internal::RandomSeed()::counter ");
}

}  // namespace

std::vector<Range> without_exempt(Range bytes, std::string_view name) {
  if (is_bookkeeping(name)) return {};
  return declared_variables().rest_of(bookkeeping().rest_of({bytes}, name), name);
}

bool is_declared_object(Address address) {
  return bookkeeping().contains(address) || declared_variables().contains(address);
}

void declare_process_variable(const volatile void* variable, std::size_t bytes) {
  const ProcessHeapScope process_heap;
  declared_variables().add(place_of(address_of(variable), bytes));
}

}  // namespace perdure::detail

bool perdure::process_variable_named(std::string_view name) {
  const detail::ProcessHeapScope process_heap;
  detail::declared_variables().add(name);
  return true;
}
