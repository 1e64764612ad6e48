#include "snapshot/program/effects/variable_map.hpp"

#include <algorithm>

#include "snapshot/arch/operation.hpp"
#include "snapshot/program/code/exception_table.hpp"

namespace perdure::detail {

VariableMap::VariableMap(const Module& executable, const Symbols& symbols)
    : executable_(executable), symbols_(symbols) {
  if (!is_stripped()) return;
  starts_ = {executable.variables.begin, executable.variables.end,
             executable.thread_variables.begin, executable.thread_variables.end};
  for (const auto& [range, is_writable] : executable.segments) {
    if (is_writable) continue;
    const std::vector<Address> taken = addresses_taken(range, executable.variables);
    starts_.insert(starts_.end(), taken.begin(), taken.end());
  }
  std::ranges::sort(starts_);
}

Range VariableMap::at(Address address) const {
  const bool is_of_thread = executable_.thread_variables.contains(address);
  if (!is_of_thread && !executable_.variables.contains(address)) return {};
  if (const Symbol* symbol = symbols_.at(address)) return symbol->memory;
  if (!is_stripped()) return {};
  const auto next = std::ranges::upper_bound(starts_, address);
  return {is_of_thread ? address : next[-1], *next};
}

std::vector<Range> VariableMap::meant_by(Address address) const {
  constexpr std::uint64_t most_bias_bytes = 16;
  constexpr std::uint64_t least_array_bytes = 64;
  const Range own = at(address);
  std::vector<Range> variables{own.size() != 0 ? own : at(address - 1)};
  if (own.begin != address) {
    const Range next = at(address + most_bias_bytes);
    if (next != own && next.size() >= least_array_bytes) variables.push_back(next);
  }
  return variables;
}

std::string VariableMap::name_at(Address address) const {
  const Symbol* symbol = symbols_.at(address);
  return symbol != nullptr ? variable_name(*symbol) : "";
}

std::string variable_name(const Symbol& symbol) {
  std::string name = readable_name(symbol);
  for (const std::string_view noise : {"(anonymous namespace)::", "[abi:cxx11]"}) {
    for (auto at = name.find(noise); at != std::string::npos; at = name.find(noise)) {
      name.erase(at, noise.size());
    }
  }
  return name;
}

bool VariableMap::is_constant(Range range) const {
  return executable_.code_and_constants().contains(range) &&
         std::ranges::any_of(executable_.segments, [&](const Module::Segment& segment) {
           return segment.range.contains(range);
         });
}

bool VariableMap::is_relocated(Address address) const {
  return std::ranges::any_of(executable_.segments, [&](const Module::Segment& segment) {
    return segment.is_writable && segment.range.contains(address);
  });
}

bool VariableMap::is_function(Address address) const {
  if (!executable_.code_and_constants().contains(address)) return false;
  const auto table = exception_table_at(address);
  return table && table->code.begin == address;
}

// A virtual table has its class's `type_info` just before it, whose second word is the name.
std::string_view VariableMap::class_of(Address vtable) const {
  constexpr std::size_t most_bytes = 64;
  constexpr std::uint64_t word = sizeof(Address);
  if (vtable % word != 0 || !is_constant({vtable - word, vtable})) return {};
  const Address type = peek_word(vtable - word);
  if (!is_constant({type, type + 2 * word}) || is_function(type)) return {};
  const Address text = peek_word(type + word);
  if (!is_constant({text, text + 1})) return {};
  std::string_view name = executable_.constant_string(text, most_bytes);
  if (name.starts_with('*')) name.remove_prefix(1);
  return name;
}

void VariableMap::add_targets(Address address, std::vector<Address>& targets) const {
  if (is_function(address)) return targets.push_back(address);
  constexpr std::uint64_t word = sizeof(Address);
  if (!is_constant({address, address + word}) || exception_table_at(address)) return;
  // Clang makes a table of pointers into one of distances, as it does for a switch.
  for (std::size_t index = 0; is_constant({address, address + word + index * word / 2}); ++index) {
    const Address target = jump_table_entry(address, index, true);
    if (is_relocated(address) || !is_relocated(target)) break;
    targets.push_back(target);
  }
  if (address % word != 0) return;

  if (class_of(peek_word(address)).starts_with("N10__cxxabiv1")) return;
  const Symbol* symbol = symbols_.at(address);
  // Code may take a virtual table's address at its first function, or two words before.
  for (const std::string_view name : {class_of(address), class_of(address + 2 * word)}) {
    if (name.starts_with("N7perdure6detail11StepClosure") || name.starts_with("N10__cxxabiv1") ||
        is_harmless_class(name))
      return;
    if (!name.empty()) break;
  }
  constexpr std::uint64_t most_unnamed_gap_bytes = 2 * word;
  Address last_target = address + word;
  for (Address at = symbol != nullptr ? align_up(symbol->memory.begin, word) : address;
       is_constant({at, at + word}); at += word) {
    if (symbol != nullptr ? at + word > symbol->memory.end
                          : at > last_target + most_unnamed_gap_bytes) {
      break;
    }
    const Address value = peek_word(at);
    // Constants may nest, but a `type_info` leads to no code of the program's.
    const bool is_nested = is_relocated(value) && is_constant({value, value + word}) &&
                           !class_of(peek_word(value)).starts_with("N10__cxxabiv1");
    if (executable_.variables.contains(value) || is_nested || is_function(value)) {
      targets.push_back(value);
      last_target = at;
    } else if (symbol == nullptr && at > address + word && !class_of(at + word).empty()) {
      break;
    }
  }
}

bool is_harmless_class(std::string_view name) {
  return name.starts_with("N6spdlog") || name.starts_with("St14basic_ofstream") ||
         name.starts_with("St5ctype") || name.starts_with("St23_Sp_counted_ptr_inplaceIN6spdlog");
}

}  // namespace perdure::detail
