#include "snapshot/program/debug/debug_info.hpp"

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "snapshot/program/debug/dynamic_types.hpp"
#include "snapshot/program/debug/names.hpp"
#include "snapshot/program/debug/type_reader.hpp"

namespace perdure::detail::debug {
namespace {

std::atomic<std::uint64_t> reads{0};

struct Reader {
  Program program{own_module()};
  TypeReader types{program};
  /// Held while libdw is in use. Answers that are known already do not wait for it.
  std::mutex reading;

  std::shared_mutex answers;
  std::unordered_map<Address, CallPlan> calls;
  std::unordered_map<Address, const Type*> classes;
  std::unordered_map<Address, Code> code;
  std::unordered_map<Address, const Type*> definitions;
  std::unordered_map<Address, const Type*> pointees;
  /// By a return address, and then by offset.
  std::unordered_map<Address, std::map<std::uint64_t, const Type*>> thread_variables;
  std::deque<std::string> names;

  template <class Answer, class Read>
  const Answer& remember(std::unordered_map<Address, Answer>& known, Address key, Read read) {
    const auto look_up = [&]() -> const Answer* {
      const std::shared_lock lock{answers};
      const auto found = known.find(key);
      return found == known.end() ? nullptr : &found->second;
    };
    if (const Answer* answer = look_up()) return *answer;
    const std::lock_guard turn{reading};
    if (const Answer* answer = look_up()) return *answer;
    ++reads;
    Answer answer = read();
    const std::lock_guard lock{answers};
    return known.emplace(key, std::move(answer)).first->second;
  }

  Code read_code(Address address) {
    Code result;
    const Die function = program.function_at(address);
    if (!function) {
      result.name = names.emplace_back(program.symbol_at(address));
      return result;
    }
    result.name = names.emplace_back(tidy_name(program.name_of(function).qualified()));
    find_managed_type(program, types, function, result);
    if (!is_library_function(result.name)) result.signature = types.read(function.origin());
    return result;
  }
};

/// Never destroyed, since snapshots may be taken while the process exits.
Reader& reader() {
  static Reader& instance = *new Reader;
  return instance;
}

bool is_own(Address address) { return own_module().memory.contains(address); }

}  // namespace

bool has_debug_info() { return reader().program.has_debug_info(); }

const CallPlan& call_plan(Address return_address) {
  Reader& r = reader();
  const Address key = is_own(return_address) ? return_address : 0;
  return r.remember(r.calls, key, [&] {
    return key == 0 ? CallPlan{} : read_call_plan(r.program, r.types, key - 1 - own_module().bias);
  });
}

const Type* class_of(Address vtable) {
  if (!is_own(vtable)) return nullptr;
  Reader& r = reader();
  return r.remember(r.classes, vtable,
                    [&] { return r.types.read(find_class_of_vtable(r.program, vtable)); });
}

const Code* code_at(Address address) {
  if (!is_own(address)) return nullptr;
  Reader& r = reader();
  const Code& code =
      r.remember(r.code, address, [&] { return r.read_code(address - own_module().bias); });
  return code.name.empty() ? nullptr : &code;
}

const Type* type_of_pointee(Address function) {
  if (!is_own(function)) return nullptr;
  Reader& r = reader();
  return r.remember(r.pointees, function, [&]() -> const Type* {
    const Die found = r.program.function_at(function - own_module().bias);
    const Type* signature = found ? r.types.read(found.origin()) : nullptr;
    if (signature == nullptr || signature->parameters.empty()) return nullptr;
    const Type* pointee = signature->parameters.front()->element;
    return pointee != nullptr && pointee->size == 0 ? r.types.definition_of(*pointee) : pointee;
  });
}

const Type* definition_of(const Type& declared) {
  Reader& r = reader();
  return r.remember(r.definitions, address_of(&declared),
                    [&] { return r.types.definition_of(declared); });
}

const Type* type_of_thread_variable(std::uint64_t offset, Address return_address) {
  Reader& r = reader();
  const auto& types = r.remember(r.thread_variables, return_address, [&] {
    std::map<std::uint64_t, const Type*> found;
    const Die function = r.program.function_at(return_address - 1 - own_module().bias);
    for (const auto& [at, variable] : r.program.thread_variables_of(function.unit())) {
      found.emplace(at, r.types.read_complete(variable.type()));
    }
    return found;
  });
  const auto found = types.find(offset);
  return found == types.end() ? nullptr : found->second;
}

std::uint64_t read_count() { return reads; }

}  // namespace perdure::detail::debug
