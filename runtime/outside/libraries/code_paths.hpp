#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "snapshot/arch/instruction.hpp"

namespace perdure::detail {

/// Carries a state along the paths from a function's entry. `step` takes an instruction and the
/// state, and `merge` adds one state to another and says whether that grew.
template <class State, class Step, class Merge>
std::vector<std::optional<State>> follow_paths(std::span<const Instruction> code,
                                               const State& first, Decision barred, Step step,
                                               Merge merge) {
  std::vector<std::optional<State>> states(code.size());
  std::vector<std::size_t> pending;
  const auto arrive = [&](std::size_t index, const State& state) {
    if (!states[index]) {
      states[index] = state;
    } else if (!merge(*states[index], state)) {
      return;
    }
    pending.push_back(index);
  };
  if (!code.empty()) arrive(0, first);
  while (!pending.empty()) {
    const Instruction& instruction = code[pending.back()];
    State state = states[pending.back()].value_or(first);
    pending.pop_back();
    step(instruction, state);
    const auto go = [&](Address next) {
      if (instruction.address == barred.branch && next == barred.next) return;
      const auto found = std::ranges::lower_bound(code, next, {}, &Instruction::address);
      if (found != code.end() && found->address == next) arrive(found - code.begin(), state);
    };
    const Instruction::Flow flow = instruction.flow;
    if (flow == Instruction::Flow::jump || flow == Instruction::Flow::branch)
      go(instruction.target);
    if (flow == Instruction::Flow::next || flow == Instruction::Flow::call ||
        flow == Instruction::Flow::branch) {
      go(instruction.end());
    }
    if (flow != Instruction::Flow::jump || instruction.target != 0) continue;
    // A switch may lead to any code that nothing falls into.
    for (std::size_t i = 1; i < code.size(); ++i) {
      const Instruction::Flow before = code[i - 1].flow;
      if (before == Instruction::Flow::jump || before == Instruction::Flow::leave) arrive(i, state);
    }
  }
  return states;
}

inline bool leaves_function(const Instruction& instruction, Range code) {
  const Instruction::Flow flow = instruction.flow;
  return flow == Instruction::Flow::call ||
         ((flow == Instruction::Flow::jump || flow == Instruction::Flow::branch) &&
          !code.contains(instruction.target));
}

}  // namespace perdure::detail
