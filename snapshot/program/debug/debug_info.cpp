#include "snapshot/program/debug/debug_info.hpp"

#include <algorithm>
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

struct DebugInfo::Reader {
  explicit Reader(const Module& executable) : dwarf(executable.path) {}

  DwarfIndex dwarf;
  TypeReader types{dwarf};
  /// Held while libdw is in use. Answers that are known already do not wait for it.
  std::mutex reading;
  std::atomic<std::uint64_t> reads{0};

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
    const Die function = dwarf.function_at(address);
    if (!function) {
      result.name = names.emplace_back(dwarf.symbol_at(address));
      return result;
    }
    result.name = names.emplace_back(tidy_name(dwarf.name_of(function).qualified()));
    find_managed_type(dwarf, types, function, result);
    if (!is_library_function(result.name)) result.signature = types.read(function.origin());
    return result;
  }
};

DebugInfo::DebugInfo(const Module& executable)
    : executable_(executable), reader_(std::make_unique<Reader>(executable)) {}
DebugInfo::~DebugInfo() = default;

bool DebugInfo::is_present() const { return reader_->dwarf.has_debug_info(); }

const std::string& DebugInfo::missing_split_file() const {
  return reader_->dwarf.missing_split_file();
}

const CallPlan& DebugInfo::call_plan(Address return_address) {
  Reader& r = *reader_;
  const Address key = executable_.memory.contains(return_address) ? return_address : 0;
  return r.remember(r.calls, key, [&] {
    return key == 0
               ? CallPlan{}
               : read_call_plan(r.dwarf, r.types, key - 1 - executable_.bias, executable_.bias);
  });
}

SourcePlace DebugInfo::place_of_call(Address return_address) {
  const CallPlan& plan = call_plan(return_address);
  if (plan.empty()) return {};
  const auto users = std::ranges::find_if_not(plan, is_library_function, &ActivationPlan::function);
  return (users != plan.end() ? *users : plan.back()).place();
}

const Type* DebugInfo::class_of(Address vtable) {
  if (!executable_.memory.contains(vtable)) return nullptr;
  Reader& r = *reader_;
  return r.remember(r.classes, vtable, [&] {
    return r.types.read(find_class_of_vtable(executable_, r.dwarf, vtable));
  });
}

const Code* DebugInfo::code_at(Address address) {
  if (!executable_.memory.contains(address)) return nullptr;
  Reader& r = *reader_;
  const Code& code =
      r.remember(r.code, address, [&] { return r.read_code(address - executable_.bias); });
  return code.name.empty() ? nullptr : &code;
}

const Type* DebugInfo::type_of_pointee(Address function) {
  if (!executable_.memory.contains(function)) return nullptr;
  Reader& r = *reader_;
  return r.remember(r.pointees, function, [&]() -> const Type* {
    const Die found = r.dwarf.function_at(function - executable_.bias);
    const Type* signature = found ? r.types.read(found.origin()) : nullptr;
    if (signature == nullptr || signature->parameters.empty()) return nullptr;
    const Type* pointee = signature->parameters.front()->element;
    return pointee != nullptr && pointee->size == 0 ? r.types.definition_of(*pointee) : pointee;
  });
}

const Type* DebugInfo::definition_of(const Type& declared) {
  Reader& r = *reader_;
  return r.remember(r.definitions, address_of(&declared),
                    [&] { return r.types.definition_of(declared); });
}

const Type* DebugInfo::type_of_thread_variable(std::uint64_t offset, Address return_address) {
  Reader& r = *reader_;
  const auto& types = r.remember(r.thread_variables, return_address, [&] {
    std::map<std::uint64_t, const Type*> found;
    const Die function = r.dwarf.function_at(return_address - 1 - executable_.bias);
    for (const auto& [at, variable] : r.dwarf.thread_variables_of(function.unit())) {
      found.emplace(at, r.types.read_complete(variable.type()));
    }
    return found;
  });
  const auto found = types.find(offset);
  return found == types.end() ? nullptr : found->second;
}

std::uint64_t DebugInfo::read_count() const { return reader_->reads; }

}  // namespace perdure::detail::debug
