#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "snapshot/arch/instruction.hpp"
#include "snapshot/program/code/exception_table.hpp"
#include "snapshot/program/code/frame_rule.hpp"
#include "snapshot/program/elf/symbols.hpp"

namespace perdure::detail {

/// A function of the executable, or its cold part.
struct Function {
  ExceptionTable table;
  std::vector<Instruction> instructions;

  /// The instruction that contains `address`, or null.
  [[nodiscard]] const Instruction* at(Address address) const;
};

/// The paths that one activation of a function may take, up to its return. They run through
/// switches, landing pads and cold parts, and step over calls.
struct FlowGraph {
  using NodeId = std::uint32_t;

  struct Node {
    const Instruction* instruction = nullptr;
    std::vector<NodeId> successors;
    /// The activation may end here, by a return or a tail call.
    bool exits = false;

    [[nodiscard]] bool calls() const {
      return instruction->flow == Instruction::Flow::call ||
             (exits && instruction->flow != Instruction::Flow::leave);
    }
  };

  /// The paths start at the first. Empty if the code is not the executable's, or cannot be read.
  std::vector<Node> nodes;

  /// Visits, once each, the nodes that follow the first. A path ends where `visit` returns false.
  template <class Visit>
  void walk(Visit visit) const {
    if (nodes.empty()) return;
    std::vector<bool> seen(nodes.size());
    for (std::vector<NodeId> pending = nodes[0].successors; !pending.empty();) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (seen[id]) continue;
      seen[id] = true;
      if (!visit(id)) continue;
      pending.insert(pending.end(), nodes[id].successors.begin(), nodes[id].successors.end());
    }
  }
};

/// The executable's machine code, decoded a function at a time as it is needed.
class MachineCode {
 public:
  MachineCode(const Module& executable, const Symbols& symbols)
      : executable_(executable), symbols_(symbols), rules_(executable) {}

  /// Guards what is decoded, and the caches of the analyses that build on it.
  [[nodiscard]] std::lock_guard<std::mutex> lock() { return std::lock_guard{mutex_}; }
  [[nodiscard]] const Module& executable() const { return executable_; }
  [[nodiscard]] const Symbols& symbols() const { return symbols_; }

  /// Null outside the executable, and without unwind information.
  const Function* function_at(Address pc);
  /// The paths from the instruction that contains `pc`.
  FlowGraph flow_from(Address pc);
  [[nodiscard]] std::optional<FrameRule> rule_at(Address pc) const { return rules_.at(pc); }
  [[nodiscard]] bool is_cold_part(const Function& function) const;

  /// The name of the shared library's function that `call` reaches, or nothing.
  [[nodiscard]] std::string_view import_called_by(const Instruction& call) const;
  /// Whether the compiler added `call`, and whatever is in the argument registers is left over.
  [[nodiscard]] bool ignores_arguments(const Instruction& call) const;
  /// Whether it stands for an atomic load, which is how code under TSan tests a static's guard.
  [[nodiscard]] bool loads_byte_for_tsan(const Instruction& call) const;

 private:
  /// Sets `node.exits`, and returns the addresses that may run next.
  std::vector<Address> successors(FlowGraph::Node& node, const Function& function);
  std::vector<Address> switch_targets(const Instruction& jump, const Function& function);
  [[nodiscard]] bool is_tail_call(const Instruction& jump, const Function& function) const;
  bool may_return(const Instruction& call);
  bool function_may_return(Address entry);

  const Module& executable_;
  const Symbols& symbols_;
  std::mutex mutex_;
  FrameRules rules_;
  /// By the address where each ends.
  std::map<Address, Function> functions_;
  std::unordered_map<Address, bool> may_return_;
};

}  // namespace perdure::detail
