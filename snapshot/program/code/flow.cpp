#include "snapshot/program/code/flow.hpp"

#include <unwind.h>

#include <algorithm>
#include <string_view>

#include "snapshot/model/sanitizers.hpp"

namespace perdure::detail {
namespace {

using Flow = Instruction::Flow;

bool is_absolute(const Operand& operand) {
  return operand.base == Register::none && operand.index == Register::none;
}

/// The name of the shared library's function that `transfer` reaches through a table entry.
std::string_view import_behind(const Symbols& symbols, const Instruction& transfer) {
  if (!transfer.operand || !is_absolute(*transfer.operand)) return {};
  return symbols.import_at(transfer.operand->displacement);
}

/// The same for an entry of the procedure linkage table.
std::string_view import_behind_stub(const MachineCode& code, Address entry) {
  if (!code.executable().memory.contains(entry)) return {};
  for (const Instruction& instruction : decode({entry, entry + stub_bytes})) {
    if (instruction.flow == Flow::jump) return import_behind(code.symbols(), instruction);
    if (instruction.flow != Flow::next) break;
  }
  return {};
}

bool import_may_return(std::string_view name) {
  constexpr std::array<std::string_view, 12> never{
      "abort",        "exit",          "_exit",          "_Exit",
      "quick_exit",   "longjmp",       "siglongjmp",     "__longjmp_chk",
      "pthread_exit", "__assert_fail", "_Unwind_Resume", "__stack_chk_fail"};
  return std::ranges::find(never, name) == never.end();
}

/// The table of jump targets that `instruction` may refer to, or 0.
Address table_in(const Instruction& instruction, Range constants) {
  const auto& operand = instruction.operand;
  if (!operand || operand->base != Register::none) return 0;
  if (operand->size != 0 && operand->index == Register::none) return 0;
  const bool fits = constants.contains(operand->displacement) && operand->displacement % 4 == 0;
  return fits ? operand->displacement : 0;
}

}  // namespace

std::string_view MachineCode::import_called_by(const Instruction& call) const {
  if (call.target == 0) return import_behind(symbols_, call);
  // A function of the executable may change its arguments before it jumps on.
  return symbols_.at(call.target) == nullptr ? import_behind_stub(*this, call.target) : "";
}

bool MachineCode::ignores_arguments(const Instruction& call) const {
  return import_called_by(call) == "__stack_chk_fail";
}

bool MachineCode::loads_byte_for_tsan(const Instruction& call) const {
  return __tsan_acquire != nullptr && import_called_by(call) == "__tsan_atomic8_load";
}

const Instruction* Function::at(Address address) const {
  const auto found = std::ranges::partition_point(
      instructions, [&](const Instruction& candidate) { return candidate.end() <= address; });
  return found != instructions.end() && found->address <= address ? &*found : nullptr;
}

const Function* MachineCode::function_at(Address pc) {
  const auto known = functions_.upper_bound(pc);
  if (known != functions_.end() && known->second.table.code.contains(pc)) return &known->second;
  if (!executable_.memory.contains(pc)) return nullptr;
  auto table = exception_table_at(pc);
  if (!table) return nullptr;
  const Range code = table->code;
  return &functions_.emplace(code.end, Function{std::move(*table), decode(code)}).first->second;
}

FlowGraph MachineCode::flow_from(Address pc) {
  FlowGraph graph;
  std::unordered_map<const Instruction*, FlowGraph::NodeId> ids;
  const auto node_at = [&](Address address) -> std::optional<FlowGraph::NodeId> {
    const Function* function = function_at(address);
    const Instruction* instruction = function == nullptr ? nullptr : function->at(address);
    if (instruction == nullptr) return std::nullopt;
    const auto [entry, is_new] = ids.try_emplace(instruction, graph.nodes.size());
    if (is_new) graph.nodes.push_back({instruction, {}});
    return entry->second;
  };

  node_at(pc);
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds nodes.
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    const Function& function = *function_at(graph.nodes[id].instruction->address);
    for (const Address next : successors(graph.nodes[id], function)) {
      if (const auto successor = node_at(next)) graph.nodes[id].successors.push_back(*successor);
    }
  }
  return graph;
}

std::vector<Address> MachineCode::successors(FlowGraph::Node& node, const Function& function) {
  const Instruction& instruction = *node.instruction;
  const Flow flow = instruction.flow;
  std::vector<Address> next;
  if (flow == Flow::jump || flow == Flow::branch) {
    if (instruction.target == 0) next = switch_targets(instruction, function);
    node.exits = next.empty() && is_tail_call(instruction, function);
    if (instruction.target != 0 && !node.exits) next.push_back(instruction.target);
  }
  if (flow == Flow::leave) node.exits = true;
  if (flow == Flow::call) {
    const auto& sites = function.table.call_sites;
    const auto site = std::ranges::partition_point(
        sites, [&](const auto& candidate) { return candidate.calls.end <= instruction.address; });
    if (site != sites.end() && site->calls.contains(instruction.address)) {
      next.push_back(site->landing_pad);
    }
  }
  const bool continues =
      flow == Flow::next || flow == Flow::branch || (flow == Flow::call && may_return(instruction));
  if (continues && function.table.code.contains(instruction.end())) {
    next.push_back(instruction.end());
  }
  return next;
}

bool MachineCode::is_tail_call(const Instruction& jump, const Function& function) const {
  if (function.table.code.contains(jump.target)) return false;
  const auto rule = rule_at(jump.address);
  return !rule || rule->is_frameless();
}

bool MachineCode::is_cold_part(const Function& function) const {
  const auto rule = rule_at(function.table.code.begin);
  return rule && !rule->is_frameless();
}

std::vector<Address> MachineCode::switch_targets(const Instruction& jump,
                                                 const Function& function) {
  std::vector<Address> targets;
  const auto read_table = [&](const Instruction& mention) {
    const Address table = table_in(mention, executable_.code_and_constants());
    // A table's length is not recorded, so it ends with the first entry that cannot be a case.
    for (std::size_t index = 0; table != 0; ++index) {
      const Address target = jump_table_entry(table, index, mention.operand->size == 0);
      const Function* owner = function_at(target);
      const Instruction* first = owner == nullptr ? nullptr : owner->at(target);
      if (first == nullptr || first->address != target) break;
      if (owner != &function && !is_cold_part(*owner)) break;
      targets.push_back(target);
    }
  };

  if (jump.operand && jump.operand->index == Register::none) return {};  // A function pointer.
  constexpr std::ptrdiff_t lookback = 8;
  const Instruction* oldest = &jump - std::min(lookback, &jump - function.instructions.data());
  for (const Instruction* after = &jump + 1; after != oldest && targets.empty(); --after) {
    read_table(after[-1]);
  }
  // In a loop, the table's address is loaded well ahead.
  if (targets.empty() && !is_tail_call(jump, function)) {
    for (const Instruction& instruction : function.instructions) read_table(instruction);
  }
  return targets;
}

bool MachineCode::may_return(const Instruction& call) {
  if (call.target == 0) return import_may_return(import_behind(symbols_, call));
  const auto known = may_return_.find(call.target);
  if (known != may_return_.end()) return known->second;
  return may_return_[call.target] = function_may_return(call.target);
}

// What follows a call that never returns is unrelated code, which would make dead values look live.
bool MachineCode::function_may_return(Address entry) {
  if (entry == address_of(&_Unwind_Resume)) return false;
  if (!executable_.memory.contains(entry)) return true;
  if (const auto import = import_behind_stub(*this, entry); !import.empty())
    return import_may_return(import);
  const Function* function = function_at(entry);
  return function == nullptr ||
         std::ranges::any_of(function->instructions, [&](const Instruction& instruction) {
           const bool jumps = instruction.flow == Flow::jump || instruction.flow == Flow::branch;
           return instruction.flow == Flow::leave ||
                  (jumps && is_tail_call(instruction, *function));
         });
}

}  // namespace perdure::detail
