#include "snapshot/program/code/lazy_data.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <sys/single_threaded.h>
#include <unwind.h>

#include <algorithm>
#include <new>
#include <set>
#include <utility>

#include "schema/base/text.hpp"
#include "snapshot/program/code/initializer_effect.hpp"

namespace perdure::detail {
namespace {

/// How far the search for what a `call_once` sets up goes. The library's wrappers are about six
/// calls deep when they are not inlined.
constexpr int initializer_depth = 9;
constexpr std::size_t initializer_functions = 128;
/// What a variable's size is taken to be in a stripped executable, unless a flag comes sooner.
constexpr std::uint64_t unnamed_object_bytes = 48;

std::string_view without_sequence(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789", name.size() - 2) + 1);
}

/// Notes the bytes of a variable that `instruction` changes, or an empty range where it takes an
/// address or adds to one.
void note_mention(const MachineCode& code, const Instruction& instruction,
                  std::vector<Range>& mentions) {
  const auto& operand = instruction.operand;
  // Every shared pointer tests the C library's flag, of which the executable has the only copy.
  if (operand && operand->displacement == address_of(&__libc_single_threaded)) return;
  if (operand && (operand->is_written || operand->size == 0) &&
      code.executable().variables.contains(operand->displacement)) {
    const bool is_fixed = operand->base == Register::none && operand->index == Register::none;
    mentions.push_back(
        {operand->displacement, operand->displacement + (is_fixed ? operand->size : 0)});
  }
}

/// What the code between a guard's acquisition and its release refers to.
std::vector<Range> mentions_under_guard(MachineCode& code, Address return_address) {
  std::vector<Range> mentions;
  RegisterSet read = 0;
  const auto guarded = instructions_under_guard(code, return_address);
  for (const Instruction* instruction : guarded) {
    note_mention(code, *instruction, mentions);
    read |= instruction->reads;
  }

  // The address may have been put in a register earlier, such as before a loop.
  if (guarded.empty()) return mentions;
  const auto& instructions = code.function_at(return_address - 1)->instructions;
  for (const Register saved : saved_registers) {
    const auto load = std::find_if(instructions.rbegin(), instructions.rend(), [&](const auto& in) {
      return in.address < return_address && (in.writes & read & only(saved)) != 0 && in.operand;
    });
    if (load != instructions.rend()) note_mention(code, *load, mentions);
  }
  return mentions;
}

/// What `entry` and the functions that it calls refer to.
std::vector<Range> mentions_in_calls(MachineCode& code, Address entry) {
  std::vector<Range> mentions;
  std::set<Address> seen{entry};
  std::vector<Address> level{entry};
  for (int depth = 0; depth < initializer_depth; ++depth) {
    for (const Address function : std::exchange(level, {})) {
      for (const FlowGraph::Node& node : code.flow_from(function).nodes) {
        note_mention(code, *node.instruction, mentions);
        const Address callee = node.instruction->target;
        if (node.calls() && !is_language_support(callee) && seen.size() < initializer_functions &&
            seen.insert(callee).second) {
          level.push_back(callee);
        }
      }
    }
  }
  return mentions;
}

/// The guard that `initializer` tests for all the `thread_local`s of its file, or 0.
Address thread_guard_in(MachineCode& code, Address initializer) {
  for (const FlowGraph::Node& node : code.flow_from(initializer).nodes) {
    const auto& operand = node.instruction->operand;
    if (!operand) continue;
    // Unoptimized code adds the offset to the thread pointer in a second step.
    for (const Address address : {operand->displacement, operand->displacement + any_thread}) {
      const Symbol* symbol = code.symbols().at(address);
      if (symbol != nullptr && symbol->name.starts_with("__tls_guard")) return address;
    }
  }
  return 0;
}

}  // namespace

bool is_language_support(Address function) {
  using Size = std::size_t;
  using Alignment = std::align_val_t;
  const std::array functions{address_of<void*(Size)>(&::operator new),
                             address_of<void*(Size)>(&::operator new[]),
                             address_of<void*(Size, Alignment)>(&::operator new),
                             address_of<void(void*) noexcept>(&::operator delete),
                             address_of<void(void*) noexcept>(&::operator delete[]),
                             address_of<void(void*, Alignment) noexcept>(&::operator delete),
                             address_of<void(void*, Size) noexcept>(&::operator delete),
                             address_of<void(void*, Size) noexcept>(&::operator delete[]),
                             address_of(&abi::__cxa_allocate_exception),
                             address_of(&abi::__cxa_free_exception),
                             address_of(&abi::__cxa_throw),
                             address_of(&abi::__cxa_guard_acquire),
                             address_of(&abi::__cxa_guard_release),
                             address_of(&abi::__cxa_guard_abort),
                             address_of(&::pthread_once),
                             address_of(&_Unwind_Resume)};
  return std::ranges::find(functions, function) != functions.end();
}

Initializers::Initializers(MachineCode& code) : code_(code) {
  for (const Symbol& symbol : code.symbols().all()) {
    if (!code.executable().is_among_variables(symbol.memory.begin)) continue;
    const std::string_view name = symbol.name.substr(0, symbol.name.find('.'));
    if (name.starts_with("_ZGVZ")) guards_.emplace(name.substr(4), &symbol);
    if (name.starts_with("_ZZ")) data_.emplace(name.substr(2), &symbol);
    // A temporary that a static reference extends has a number and an underscore appended.
    if (name.starts_with("_ZGRZ")) data_.emplace(without_sequence(name.substr(4)), &symbol);
  }
}

std::vector<Range> Initializers::guarded_by(const Symbol& guard) const {
  std::vector<Range> parts;
  if (!guard.name.starts_with("_ZGVZ")) return parts;
  const std::string_view stem = guard.name.substr(4, guard.name.find('.') - 4);
  for (auto [part, end] = data_.equal_range(stem); part != end; ++part) {
    if (nearest_guard(stem, *part->second) == &guard) parts.push_back(part->second->memory);
  }
  return parts;
}

// Functions that are private to different files can have the same name.
const Symbol* Initializers::nearest_guard(std::string_view stem, const Symbol& data) const {
  const auto distance = [&](const auto& entry) {
    const Address guard = entry.second->memory.begin;
    return std::max(guard, data.memory.begin) - std::min(guard, data.memory.begin);
  };
  const auto [begin, end] = guards_.equal_range(stem);
  return std::ranges::min_element(begin, end, {}, distance)->second;
}

const std::vector<Range>& Initializers::mentions_of(const Initialization& initialization) {
  const auto [entry, is_new] = mentions_.try_emplace(initialization.code);
  if (is_new) {
    entry->second = initialization.kind == Initialization::Kind::guard
                        ? mentions_under_guard(code_, initialization.code)
                        : mentions_in_calls(code_, initialization.code);
    std::ranges::sort(entry->second, {}, &Range::begin);
  }
  return entry->second;
}

LazyData::LazyData(MachineCode& code, Initializers& initializers,
                   std::span<const Initialization> completed)
    : executable_(code.executable()), symbols_(code.symbols()) {
  for (const Initialization& initialization : completed) {
    flags_.emplace(initialization.flag, initialization.kind);
  }

  // A thread's guards are set without a call, so only their symbols tell of them.
  for (const Symbol& symbol : symbols_.all()) {
    if (!executable_.thread_variables.contains(symbol.memory) || !symbol.name.starts_with("_ZGVZ"))
      continue;
    const Initialization initialization{Initialization::Kind::guard, symbol.memory.begin};
    flags_.emplace(initialization.flag, initialization.kind);
    for (const Range part : initializers.guarded_by(symbol)) add({part, initialization, false});
  }
  add_file_thread_locals(code);

  // Names are exact, so they claim their variables first. Then comes what was seen to change, with
  // inner initializers before outer ones, and then guards, whose code is short.
  std::vector<Initialization> unnamed;
  for (const Initialization& initialization : completed) {
    const Symbol* symbol = symbols_.at(initialization.flag);
    if (initialization.kind == Initialization::Kind::once || symbol == nullptr) {
      unnamed.push_back(initialization);
      continue;
    }
    for (const Range part : initializers.guarded_by(*symbol)) add({part, initialization, false});
  }
  // Initializers that overlap on two threads see each other's changes, so one whose code names a
  // variable goes before one whose code does not.
  for (const Initialization& initialization : unnamed) {
    if (initialization.changes)
      add_changed(initialization, &initializers.mentions_of(initialization));
  }
  for (const Initialization& initialization : completed) add_changed(initialization, nullptr);
  std::ranges::stable_sort(unnamed, {}, &Initialization::kind);
  for (const Initialization& initialization : unnamed) {
    add_inferred(initialization, initializers.mentions_of(initialization));
  }
}

void LazyData::add_changed(const Initialization& initialization,
                           const std::vector<Range>* mentions) {
  for (const Symbol* variable : variables_changed_by(symbols_, initialization)) {
    const auto is_in_it = [&](Range mention) { return variable->memory.contains(mention.begin); };
    if (mentions != nullptr && std::ranges::none_of(*mentions, is_in_it)) continue;
    if (!is_flag(variable->memory.begin)) add({variable->memory, initialization, true});
  }
}

// The initializer has an alias for each variable that other files can name.
void LazyData::add_file_thread_locals(MachineCode& code) {
  std::map<std::string, Range> variables;
  for (const Symbol& symbol : symbols_.all()) {
    if (!symbol.is_global || !executable_.thread_variables.contains(symbol.memory)) continue;
    const std::string_view name = symbol.name;
    variables.emplace(
        name.starts_with("_Z") ? concat("_ZTH", name.substr(2)) : concat("_ZTH", name.size(), name),
        symbol.memory);
  }
  for (const Symbol& alias : symbols_.all()) {
    if (!alias.name.starts_with("_ZTH")) continue;
    const auto variable = variables.find(std::string{alias.name});
    if (variable == variables.end()) continue;
    const Address guard = thread_guard_in(code, alias.memory.begin);
    if (guard == 0) continue;
    flags_.emplace(guard, Initialization::Kind::guard);
    guards_by_initializer_.emplace(alias.memory.begin, guard);
    add({variable->second, {Initialization::Kind::guard, guard}, false});
  }
}

void LazyData::add_inferred(const Initialization& initialization,
                            const std::vector<Range>& mentions) {
  // Code that takes no address changes only what it writes, so no neighbour need be suspected.
  const bool is_exact = std::ranges::all_of(
      mentions, [&](Range mention) { return mention.size() != 0 || is_flag(mention.begin); });
  for (const Range mention : mentions) {
    const Address address = mention.begin;
    if (is_flag(address)) continue;
    Range memory{address, std::min(address + unnamed_object_bytes, executable_.variables.end)};
    if (const Symbol* symbol = symbols_.at(address)) {
      // Clang links a sanitizer into the executable, whose pointers to the real libc are no one's
      // data.
      if (symbol->name.starts_with("_ZN14__interception")) continue;
      memory = symbol->memory;
    } else if (is_exact) {
      memory = mention;
    } else {
      const auto flag = flags_.upper_bound(address);
      if (flag != flags_.end()) memory.end = std::min(memory.end, flag->first);
    }
    add({memory, initialization, true});
  }
}

/// Keeps the part of `object` that no earlier one has.
void LazyData::add(const LazyObject& object) {
  LazyObject part = object;
  auto next = objects_.upper_bound(part.memory.begin);
  for (; next != objects_.end() && next->second.memory.contains(part.memory.begin); ++next) {
    part.memory.begin = next->first;
  }
  if (next != objects_.end())
    part.memory.end = std::min(part.memory.end, next->second.memory.begin);
  if (part.memory.begin >= part.memory.end) return;
  for (const Address address : {part.memory.begin, part.initialization.flag}) {
    const Symbol* symbol = symbols_.at(address);
    part.is_of_library |= symbol != nullptr && is_of_runtime_library(*symbol);
  }
  has_global_of_coroutine_ |= part.is_inferred && !part.is_of_library &&
                              part.initialization.stack != 0 && !symbols_.all().empty();
  objects_.emplace(part.memory.end, part);
}

const LazyObject* LazyData::object_at(Address address) const {
  const auto found = objects_.upper_bound(address);
  const bool hit = found != objects_.end() && found->second.memory.contains(address);
  return hit ? &found->second : nullptr;
}

const LazyObject* LazyData::target_of(Address pointer) const {
  if (const LazyObject* object = object_at(pointer)) return object;
  const auto ending = objects_.find(pointer);
  if (ending == objects_.end() || symbols_.at(pointer - 1) == nullptr) return nullptr;
  const Symbol* next = symbols_.at(pointer);
  return next == nullptr || next->name.starts_with("_ZGV") ? &ending->second : nullptr;
}

Address LazyData::guard_of_initializer(Address function) const {
  const auto found = guards_by_initializer_.find(function);
  return found == guards_by_initializer_.end() ? 0 : found->second;
}

bool LazyData::is_once(Address flag) const {
  const auto found = flags_.find(flag);
  return found != flags_.end() && found->second == Initialization::Kind::once;
}

}  // namespace perdure::detail
