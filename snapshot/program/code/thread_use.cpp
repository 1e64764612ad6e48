#include <algorithm>

#include "snapshot/program/code/liveness.hpp"

namespace perdure::detail {
namespace {

constexpr Range near_thread_pointer{any_thread - thread_reach_bytes,
                                    any_thread + thread_reach_bytes};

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
void add_from_offsets(const Symbols& symbols, const Function& function,
                      std::vector<Address>& reached) {
  for (const Instruction& instruction : function.instructions) {
    const auto& operand = instruction.operand;
    if (!operand || operand->size != 0 || operand->base != Register::none) continue;
    const Address address = operand->displacement + any_thread;
    const Symbol* symbol = symbols.at(address);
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
  if (adds_offset) add_from_offsets(code.symbols(), *code.function_at(return_address - 1), reached);

  std::vector<const Symbol*> found;
  for (const Address address : reached) {
    const Symbol* symbol =
        code.executable().thread_variables.contains(address) ? code.symbols().at(address) : nullptr;
    if (symbol != nullptr && std::ranges::count(found, symbol) == 0) found.push_back(symbol);
  }
  return found;
}

}  // namespace

const std::vector<const Symbol*>& Liveness::thread_variables_used_after(Address return_address) {
  const auto lock = code_.lock();
  const auto known = thread_variables_.find(return_address);
  if (known != thread_variables_.end()) return known->second;
  return thread_variables_[return_address] = find_thread_variables(code_, return_address);
}

}  // namespace perdure::detail
