#include "snapshot/program/code/thread_use.hpp"

#include <algorithm>

#include "snapshot/program/code/flow.hpp"

namespace perdure::detail {
namespace {

/// What a 32-bit displacement reaches.
constexpr Range near_thread_pointer{any_thread - (Address{1} << 31),
                                    any_thread + (Address{1} << 31)};

/// Adds what is reached from the thread pointer that `load` puts in a register.
void add_from_thread_pointer(MachineCode& code, const Instruction& load,
                             std::vector<Address>& reached) {
  const FlowGraph graph = code.flow_from(load.address);
  graph.walk([&](FlowGraph::NodeId id) {
    const Instruction& instruction = *graph.nodes[id].instruction;
    const auto& operand = instruction.operand;
    if (operand && ((only(operand->base) | only(operand->index)) & load.writes) != 0) {
      reached.push_back(operand->displacement + any_thread);
    }
    return (instruction.writes & load.writes) == 0;
  });
}

/// Adds the variables whose offsets `function` loads, as it does for another file's.
void add_from_offsets(const Function& function, std::vector<Address>& reached) {
  for (const Instruction& instruction : function.instructions) {
    const auto& operand = instruction.operand;
    if (!operand || operand->size != 0 || operand->base != Register::none) continue;
    const Address address = operand->displacement + any_thread;
    const Symbol* symbol = symbol_at(address);
    if (symbol != nullptr && symbol->memory.begin == address) reached.push_back(address);
  }
}

std::vector<const Symbol*> find_thread_variables(MachineCode& code, Address return_address) {
  std::vector<Address> reached;
  bool adds_offset = false;
  for (const FlowGraph::Node& node : code.flow_from(return_address - 1).nodes) {
    const auto& operand = node.instruction->operand;
    if (!operand) continue;
    reached.push_back(operand->displacement);
    if (operand->displacement == any_thread && operand->size == 0) {
      add_from_thread_pointer(code, *node.instruction, reached);
    }
    adds_offset |= near_thread_pointer.contains(operand->displacement) &&
                   (operand->size == 0 || operand->base != Register::none);
  }
  if (adds_offset) add_from_offsets(*code.function_at(return_address - 1), reached);

  std::vector<const Symbol*> found;
  for (const Address address : reached) {
    const Symbol* symbol = thread_variables().contains(address) ? symbol_at(address) : nullptr;
    if (symbol != nullptr && std::ranges::count(found, symbol) == 0) found.push_back(symbol);
  }
  return found;
}

}  // namespace

const std::vector<const Symbol*>& thread_variables_used_after(Address return_address) {
  const MachineCode::Lock code;
  static auto& cache = *new std::unordered_map<Address, std::vector<const Symbol*>>;
  const auto known = cache.find(return_address);
  if (known != cache.end()) return known->second;
  return cache[return_address] = find_thread_variables(*code, return_address);
}

}  // namespace perdure::detail
