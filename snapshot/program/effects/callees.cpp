#include "snapshot/program/effects/callees.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "snapshot/arch/operation.hpp"
#include "snapshot/program/code/lazy_data.hpp"

namespace perdure::detail {
namespace {

struct CalleeRule {
  Callee::Kind kind;
  /// As for `is_among`.
  std::string_view names;
};

/// The first rule that has a name decides.
constexpr std::array c_rules{
    CalleeRule{Callee::Kind::dead_end,
               "abort exit _exit _Exit __assert_fail __stack_chk_fail _Unwind_Resume __cxa_rethrow "
               "__asan_report* "},
    CalleeRule{Callee::Kind::inert,
               "pthread_mutex* pthread_rwlock* pthread_spin* pthread_cond* pthread_self sem_* "
               "sched_yield free __errno_location __cxa_* _Unwind_* __asan_* __tsan_* __ubsan_* "
               "__sanitizer_* "},
    CalleeRule{Callee::Kind::filler, "memcpy memmove memset strcpy strncpy sprintf snprintf "},
    CalleeRule{Callee::Kind::reader,
               "strlen strnlen strcmp strncmp strcasecmp memcmp bcmp "
               "atoi atol atof printf fprintf vprintf vfprintf dprintf puts fputs putc fputc "
               "putchar fwrite fflush perror syslog write malloc "},
    CalleeRule{Callee::Kind::finder, "strchr strrchr strstr memchr __dynamic_cast "},
};

constexpr std::array mathematics{
    CalleeRule{Callee::Kind::reader,
               "sqrt* cbrt* exp expf exp2* expm1* log logf log2* log10* log1p* pow powf sin sinf "
               "sinh* sincos* cos cosf cosh* tan* asin* acos* "
               "atan* erf* hypot* floor* ceil* round* lround* trunc truncf fmod* fmin* fmax* "}};

/// Streams, locales and Protobuf fill caches as they go. spdlog's state shapes only its output.
constexpr std::array cpp_rules{
    CalleeRule{Callee::Kind::followed, "_ZNSt6locale6global* _ZNSt6localeC1Ev _ZNSt6localeC2Ev "},
    CalleeRule{Callee::Kind::inert,
               "_ZNSt6locale* _ZNKSt6locale* _ZNKSt5ctype* _ZSt9use_facet* _ZSt9has_facet* "
               "_ZSt15__try_use_facet* _ZNSt10lock_guard* _ZNSt11unique_lock* _ZNSt11scoped_lock* "
               "_ZNSt11shared_lock* _ZNSt18condition_variable4wait* "
               "_ZNSt18condition_variable10notify* "},
    CalleeRule{Callee::Kind::reader,
               "_ZN6spdlog* _ZNK6spdlog* _ZNK6google8protobuf11MessageLite17SerializeAsString* "
               "_ZNK6google8protobuf7Message11DebugString* "
               "_ZNK6google8protobuf7Message16ShortDebugString* "},
    CalleeRule{Callee::Kind::printer, "_ZNSo* _ZSt16__ostream_insert* "},
    CalleeRule{Callee::Kind::unknown,
               "_ZNSi* _ZNSt9basic_ios* _ZNSt8ios_base* _ZN6google8protobuf* "},
    CalleeRule{Callee::Kind::inspector, "_ZNK6google8protobuf* "},
};

std::optional<Callee::Kind> kind_by_rules(std::span<const CalleeRule> rules,
                                          std::string_view name) {
  for (const auto& [kind, names] : rules) {
    if (is_among(name, names)) return kind;
  }
  return std::nullopt;
}

std::optional<Callee::Kind> kind_by_name(std::string_view name) {
  // A generated message caches its size.
  if (name.starts_with("_ZNK") && name.ends_with("12ByteSizeLongEv")) return Callee::Kind::reader;
  if (name.starts_with("_Z")) return kind_by_rules(cpp_rules, name);
  for (const std::string_view prefix : {"__wrap_", "__interceptor_", "__asan_mem", "__tsan_mem"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.rfind('_') + 1);
  }
  if (name.starts_with("__") && name.ends_with("_chk")) name = name.substr(2, name.size() - 6);
  return kind_by_rules(c_rules, name);
}

Callee named_callee(Callee::Kind kind, std::string_view name) {
  if (kind_by_rules(mathematics, name)) {
    const bool takes_two = name.starts_with("pow") || name.starts_with("atan2") ||
                           name.starts_with("hypot") || name.starts_with("fm");
    return {.kind = Callee::Kind::reader, .arguments = 0, .floats = takes_two ? 2 : 1};
  }
  if (name.find("printf") != std::string_view::npos || name == "syslog")
    return {.kind = kind, .is_variadic = true};
  if (!name.starts_with("_Z"))
    return kind == Callee::Kind::unknown ? Callee{} : Callee{.kind = kind, .floats = 0};

  const std::string readable = readable_name({.memory = {}, .name = name});
  std::uint8_t floats = 0;
  for (const std::string_view type : {"double", "float"}) {
    for (auto at = readable.find(type, readable.find('(')); at != std::string::npos;
         at = readable.find(type, at + 1)) {
      floats = std::min<std::uint8_t>(floats + 1, convention.vector_arguments);
    }
  }
  // With no parameters, there may still be an object and a place for the result.
  return {.kind = kind,
          .arguments = static_cast<std::uint8_t>(name.ends_with("Ev") ? 2 : 6),
          .floats = floats};
}

}  // namespace

Callees::Callees(const Module& executable, const Symbols& symbols, RuntimeCode runtime)
    : executable_(executable),
      symbols_(symbols),
      runtime_(std::move(runtime)),
      libraries_(symbols) {
  for (const Address function :
       {address_of(&abi::__cxa_throw), reinterpret_cast<Address>(&abi::__cxa_rethrow),
        address_of(&_Unwind_Resume)}) {
    known_[function].kind = Callee::Kind::dead_end;
  }
  for (const Address function : {address_of(&abi::__cxa_begin_catch),
                                 address_of(&abi::__cxa_end_catch), address_of(&::pthread_once)}) {
    known_[function].kind = Callee::Kind::inert;
  }
  known_[address_of(&abi::__cxa_guard_acquire)].kind = Callee::Kind::begins_initializer;
  known_[address_of(&abi::__cxa_guard_release)].kind = Callee::Kind::ends_initializer;
  known_[runtime_.go_outside].kind = Callee::Kind::goes_outside;
  known_[runtime_.mark_step].kind = Callee::Kind::marks_step;
}

const Callee& Callees::at(Address target) {
  const auto known = known_.find(target);
  if (known != known_.end()) return known->second;
  Callee callee = classify(target);
  return known_[target] = std::move(callee);
}

Callee Callees::through(Address slot) {
  const std::string_view name = symbols_.import_at(slot);
  if (name.empty()) return at(peek_word(slot));
  return named_callee(kind_by_name(name).value_or(Callee::Kind::unknown), name);
}

Callee Callees::classify(Address target) {
  if (!executable_.code_and_constants().contains(target)) return {};
  if (is_language_support(target)) return {.kind = Callee::Kind::inert};

  const Symbol* symbol = symbols_.at(target);
  const std::string_view name = symbol != nullptr ? symbol->name : "";
  const auto kind = kind_by_name(name);
  if (auto effects = libraries_.effects_of(name)) {
    Callee callee = named_callee(kind.value_or(Callee::Kind::unknown), name);
    callee.on_variables = std::move(*effects);
    return callee;
  }
  if (kind && kind != Callee::Kind::followed) return named_callee(*kind, name);
  // The runtime's templates are weak or local, and run the program's code.
  const bool is_runtime =
      std::ranges::any_of(runtime_.ranges, [&](Range code) { return code.contains(target); }) ||
      (symbol != nullptr && symbol->is_global &&
       (name.starts_with("_ZN7perdure6detail") || name.starts_with("_ZNK7perdure6detail")));
  if (is_runtime) return named_callee(Callee::Kind::unknown, name);

  if (symbol == nullptr) {
    for (const Operation& stub : decode_operations({target, target + stub_bytes})) {
      const auto slot = static_cast<Address>(stub.places[0].displacement);
      if (stub.flow == Instruction::Flow::jump && stub.place_count == 1 &&
          (!symbols_.import_at(slot).empty() || executable_.memory.contains(slot))) {
        // The slot of an import that is not bound yet leads back here.
        if (!symbols_.import_at(slot).empty() || peek_word(slot) != stub.end())
          return through(slot);
      }
      if (stub.flow != Instruction::Flow::next || stub.writes != 0) break;
    }
  }
  return {.kind = Callee::Kind::followed, .entry = target};
}

}  // namespace perdure::detail
