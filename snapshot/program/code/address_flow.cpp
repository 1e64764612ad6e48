#include "snapshot/program/code/address_flow.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace perdure::detail {
namespace {

/// An instruction that is reached in more ways than this ends the search, as a use.
constexpr std::size_t max_states_per_node = 32;

/// Whether a C library function's second argument is an `end` that it sets and never reads.
bool sets_end_argument(std::string_view import) {
  constexpr std::array<std::string_view, 9> conversions{"tol", "toll", "toul",   "toull", "tof",
                                                        "tod", "told", "toimax", "toumax"};
  if (constexpr std::string_view c23 = "__isoc23_"; import.starts_with(c23)) {
    import.remove_prefix(c23.size());
  }
  return (import.starts_with("str") || import.starts_with("wcs")) &&
         std::ranges::count(conversions, import.substr(3)) != 0;
}

bool is_guard_function(Address function) {
  return function == address_of(&abi::__cxa_guard_acquire) ||
         function == address_of(&abi::__cxa_guard_release) ||
         function == address_of(&abi::__cxa_guard_abort);
}

/// Whether `instruction`, which reads memory, only copies a word to a register.
bool is_plain_load(const Instruction& instruction) {
  return instruction.operand->size == sizeof(Address) && !instruction.operand->is_written &&
         std::has_single_bit(instruction.writes) && instruction.writes != only(stack_register) &&
         (instruction.reads & instruction.writes) == 0;
}

}  // namespace

bool AddressFlow::may_use_word(Address object, Address slot, Holders holders,
                               std::set<const Instruction*> births) {
  births_ = std::move(births);
  address_ = object;
  slot_ = slot;
  return search({std::move(holders)});
}

bool AddressFlow::may_use_beside_guard(Address guard, Holders holders) {
  address_ = guard;
  slot_.reset();
  return search({std::move(holders)});
}

bool AddressFlow::search(const State& start) const {
  if (graph_.nodes.empty()) return true;
  std::vector<std::vector<State>> seen(graph_.nodes.size());
  std::vector<std::pair<FlowGraph::NodeId, State>> pending;
  for (const auto next : graph_.nodes[0].successors) pending.emplace_back(next, start);
  while (!pending.empty()) {
    auto [id, state] = std::move(pending.back());
    pending.pop_back();
    if (std::ranges::count(seen[id], state) != 0) continue;
    if (seen[id].size() == max_states_per_node) return true;
    seen[id].push_back(state);
    const Step result = step(id, state);
    if (result == Step::uses) return true;
    if (result == Step::ends) continue;
    for (const auto next : graph_.nodes[id].successors) pending.emplace_back(next, state);
  }
  return false;
}

AddressFlow::Step AddressFlow::step(FlowGraph::NodeId id, State& state) const {
  const FlowGraph::Node& node = graph_.nodes[id];
  const Instruction& instruction = *node.instruction;
  if (births_.contains(&instruction)) return Step::ends;
  if (state.is_stored && instruction.operand && instruction.operand->is_read) return Step::uses;
  RegisterSet& registers = state.holders.registers;
  Effect effect{.reads = static_cast<RegisterSet>(instruction.reads & registers)};
  Step result = Step::goes_on;
  if (const auto& use = operands_[id]) {
    result = use_frame(instruction, *use, state, effect);
  } else if (instruction.operand) {
    result = use_holder(instruction, effect);
  }
  if (result == Step::goes_on && (effect.reads & registers) != 0) result = Step::uses;
  if (result == Step::goes_on && node.calls()) result = call(instruction, state);
  registers &= ~instruction.writes;
  if (effect.results_in_address) registers |= instruction.writes;
  return result;
}

AddressFlow::Step AddressFlow::use_frame(const Instruction& instruction, const StackOperand& use,
                                         State& state, Effect& effect) const {
  const Address at = use.address_in(frame_);
  if (use.takes_address()) {
    if (at != address_ || state.is_replaced) return Step::goes_on;
    effect.results_in_address = true;
    return use.operand.index == Register::none ? Step::goes_on : Step::uses;
  }

  std::set<Address>& words = state.holders.words;
  const auto is_covered = [&](Address word) { return use.covers(frame_, word); };
  if (use.operand.is_read) {
    if (slot_ && is_covered(*slot_)) return Step::uses;
    if (std::ranges::none_of(words, is_covered)) return Step::goes_on;
    effect.results_in_address = true;
    return is_plain_load(instruction) && at < private_end_ ? Step::goes_on : Step::uses;
  }

  if (destroys_word({at, at + use.operand.size})) return Step::ends;
  if (at == address_) state = {{}, true, state.is_stored};
  std::erase_if(words, is_covered);
  // What is stored by way of the stack pointer may be an argument.
  if ((instruction.stores & state.holders.registers) != 0) {
    state.is_stored |= at >= private_end_ || use.anchor != StackOperand::Anchor::frame_pointer;
    words.insert(at);
    effect.reads = 0;
  }
  return Step::goes_on;
}

AddressFlow::Step AddressFlow::use_holder(const Instruction& instruction, Effect& effect) const {
  const Operand& operand = *instruction.operand;
  if (effect.reads == 0 || effect.reads != only(operand.base) || operand.index != Register::none ||
      (instruction.stores & effect.reads) != 0) {
    return Step::goes_on;
  }
  const bool is_at_start = operand.displacement == 0;
  if (operand.size == 0) {
    effect = {is_at_start ? RegisterSet{0} : effect.reads, is_at_start};
  } else if (!slot_) {
    if (is_at_start) effect.reads = 0;
  } else if (!operand.is_read && instruction.writes == 0) {
    effect.reads = 0;
    const Address at = address_ + operand.displacement;
    if (destroys_word({at, at + operand.size})) return Step::ends;
  }
  return Step::goes_on;
}

AddressFlow::Step AddressFlow::call(const Instruction& instruction, State& state) const {
  if (state.is_stored) return Step::uses;
  const auto holds = [&](Register which) { return state.holds(which); };
  if (std::ranges::none_of(argument_registers, holds) || code_.ignores_arguments(instruction)) {
    return Step::goes_on;
  }
  if (!slot_) return is_guard_function(instruction.target) ? Step::goes_on : Step::uses;
  if (!holds(argument_registers[0])) {
    const bool sets_word = holds(argument_registers[1]) && address_ == slot_ &&
                           sets_end_argument(code_.import_called_by(instruction));
    return sets_word ? Step::ends : Step::uses;
  }
  if (!code_.symbols().is_standard_constructor(instruction.target)) return Step::uses;
  state = {{}, true};
  return address_ == slot_ ? Step::ends : Step::goes_on;
}

// A byte may be a tag, but no pointer outlives its lower half.
bool AddressFlow::destroys_word(Range written) const {
  return slot_ && written.contains(Range{*slot_, *slot_ + sizeof(Address) / 2});
}

}  // namespace perdure::detail
