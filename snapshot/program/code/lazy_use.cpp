#include "snapshot/program/code/lazy_use.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "snapshot/program/code/initializer_effect.hpp"

namespace perdure::detail {
namespace {

/// How many levels of callees are searched below a live frame. A function that involves a local
/// name does not count as one, so a lambda is found however deep in an algorithm it is called.
constexpr int callee_depth = 3;

/// Functions that all call each other could otherwise be searched in every order.
constexpr std::size_t max_forgotten_summaries = 20'000;

/// Stands among the passed flags for a call that was too deep to search.
constexpr Address unsearched_call = 1;

/// Returns whether `flags` changed.
bool keep_common(std::set<Address>& flags, const std::set<Address>& others) {
  return std::erase_if(flags, [&](Address flag) { return !others.contains(flag); }) != 0;
}

/// The function or constant that contains `address`, if it may involve a local name.
const Symbol* local_symbol_at(const MachineCode& code, Address address) {
  if (!code.executable().code_and_constants().contains(address)) return nullptr;
  const Symbol* symbol = code.symbols().at(address);
  return symbol != nullptr && may_involve_local_name(*symbol) ? symbol : nullptr;
}

/// Whether a `std::function` calls its target through `function`.
bool is_invoker(const Symbol& function) {
  return function.name.starts_with("_ZNSt17_Function_handler");
}

}  // namespace

/// A forward data-flow analysis of one graph.
class LazyUses::Analysis {
 public:
  /// What holds on reaching an instruction.
  struct State {
    /// The variable that each register may point to, or 0. The last entry is `Register::none`'s.
    std::array<Address, register_count + 1> pointers{};
    /// The flags that every path so far has passed.
    std::set<Address> passed;

    Address& operator[](Register which) { return pointers[static_cast<std::size_t>(which)]; }

    template <class Visit>
    void for_each(RegisterSet registers, Visit visit) {
      for (std::size_t n = 0; n < register_count; ++n) {
        if ((registers & only(static_cast<Register>(n))) != 0) visit(pointers[n]);
      }
    }
  };

  Analysis(LazyUses& owner, Address start, int depth)
      : owner_(owner),
        code_(owner.code_),
        graph_(code_.flow_from(start)),
        states_(graph_.nodes.size()),
        depth_(depth) {}

  Summary from_entry() {
    if (!graph_.nodes.empty()) merge(0, {});
    Summary summary = run();
    // A function that has a `call_once` on some path is trusted to know when it needs it.
    std::erase_if(summary.unguarded, [&](const LazyObject* object) {
      return onces_.contains(object->initialization.flag);
    });
    summary.passed.merge(onces_);
    return summary;
  }

  /// The first instruction is a call that is about to return.
  Summary from_return(const State& state) {
    if (graph_.nodes.empty()) return {};
    for (const auto next : graph_.nodes[0].successors) merge(next, state);
    return run();
  }

 private:
  Summary run() {
    std::optional<std::set<Address>> passed_at_exits;
    while (!pending_.empty()) {
      const FlowGraph::NodeId id = pending_.extract(pending_.begin()).value();
      const FlowGraph::Node& node = graph_.nodes[id];
      State state = states_[id].value_or(State{});
      step(node, state);
      for (const auto next : node.successors) merge(next, state);
      if (node.exits && !passed_at_exits) passed_at_exits = state.passed;
      if (node.exits && passed_at_exits) keep_common(*passed_at_exits, state.passed);
    }
    return {std::move(unguarded_), passed_at_exits.value_or(std::set<Address>{})};
  }

  void merge(FlowGraph::NodeId id, const State& incoming) {
    std::optional<State>& state = states_[id];
    bool changed = !state;
    if (!state) state = incoming;
    changed = keep_common(state->passed, incoming.passed) || changed;
    for (std::size_t n = 0; n < register_count; ++n) {
      Address& kept = state->pointers[n];
      const Address offered = incoming.pointers[n];
      const LazyObject* object = data().object_at(offered);
      if (offered == 0 || offered == kept || is_passed(object, incoming)) continue;
      const LazyObject* rival = data().object_at(kept);
      if (kept == 0 || (rival == nullptr && object != nullptr)) {
        kept = offered;
        changed = true;
      } else if (object != rival) {
        use(object, incoming);  // A register is followed for one variable only.
      }
    }
    if (changed) pending_.insert(id);
  }

  void step(const FlowGraph::Node& node, State& state) {
    const Instruction& instruction = *node.instruction;
    state.for_each(instruction.stores, [&](Address to) { use(data().target_of(to), state); });
    const Address result = apply_operand(instruction, state);
    if (node.calls()) call(instruction, state);
    state.for_each(instruction.writes & ~only(stack_register),
                   [&](Address& pointer) { pointer = node.calls() ? 0 : result; });
  }

  /// Returns where the instruction's result may point.
  Address apply_operand(const Instruction& instruction, State& state) {
    Address pointer = 0;
    if (!instruction.operand) {
      state.for_each(instruction.reads, [&](Address from) { pointer = std::max(pointer, from); });
      return pointer;
    }
    const Operand& operand = *instruction.operand;
    const Address start = std::max(state[operand.base], state[operand.index]);
    pointer = start + operand.displacement;
    // An index may bring the address back from just outside the variable.
    const bool is_indexed = operand.index != Register::none;
    if (is_indexed && data().object_at(pointer) == nullptr) use(data().target_of(start), state);
    if (!code_.executable().is_among_variables(pointer)) {
      // Code skips another file's initializer of `thread_local`s only if its address is null.
      const bool loads_constant = operand.size == sizeof(Address) && start == 0 && !is_indexed &&
                                  pointer % sizeof(Address) == 0 &&
                                  code_.executable().code_and_constants().contains(pointer);
      pass_initializer(loads_constant ? load_word(pointer) : pointer, state);
      // A function whose address is taken may be called through it.
      for (const LazyObject* object : owner_.behind(pointer, depth_)) use(object, state);
      return 0;
    }
    if (operand.size == 0) return pointer;
    if (data().is_flag(pointer) && !is_indexed) {
      pass(pointer, state);
    } else {
      use(data().object_at(pointer), state);
    }
    return 0;
  }

  void call(const Instruction& instruction, State& state) {
    const Address callee = instruction.target;
    for (const Register argument : argument_registers) {
      // For any other callee, a guard's address is the end of the variable before it.
      const Address flag = state[argument];
      if (data().is_once(flag) ||
          (data().is_flag(flag) &&
           (is_language_support(callee) || code_.loads_byte_for_tsan(instruction)))) {
        pass(std::exchange(state[argument], 0), state);
      }
    }
    pass_initializer(callee, state);
    const bool is_searchable = callee != 0 && !is_language_support(callee);
    const int depth = owner_.counts_as_level(callee) ? depth_ - 1 : depth_;
    if (is_searchable && depth >= 0) {
      const Summary& summary = owner_.summary_of(callee, depth);
      for (const LazyObject* object : summary.unguarded) use(object, state);
      for (const Address flag : summary.passed) pass(flag, state);
    }
    for (const Register argument : argument_registers) {
      const LazyObject* object = data().target_of(state[argument]);
      if (object != nullptr && !code_.ignores_arguments(instruction)) use(object, state);
    }
    if (is_searchable && depth < 0) state.passed.insert(unsearched_call);
  }

  void pass(Address flag, State& state) {
    state.passed.insert(flag);
    if (data().is_once(flag)) onces_.insert(flag);
    for (Address& pointer : state.pointers) {
      if (is_passed(data().object_at(pointer), state)) pointer = 0;
    }
  }

  void pass_initializer(Address function, State& state) {
    if (const Address guard = data().guard_of_initializer(function)) pass(guard, state);
  }

  void use(const LazyObject* object, const State& state) {
    if (object == nullptr || object->is_of_library || is_passed(object, state)) return;
    // An accessor tests its guard itself, but a `call_once` may be any number of calls away.
    const bool may_be_passed = state.passed.contains(unsearched_call) &&
                               (depth_ == 0 || (depth_ < callee_depth && object->is_inferred));
    if (!may_be_passed) unguarded_.insert(object);
  }

  static bool is_passed(const LazyObject* object, const State& state) {
    return object != nullptr && state.passed.contains(object->initialization.flag);
  }

  [[nodiscard]] const LazyData& data() const { return owner_.data_; }

  LazyUses& owner_;
  MachineCode& code_;
  FlowGraph graph_;
  std::vector<std::optional<State>> states_;
  std::set<FlowGraph::NodeId> pending_;
  Objects unguarded_;
  /// The once flags that any path passes.
  std::set<Address> onces_;
  int depth_;
};

const LazyUses::Objects& LazyUses::after_call(const Registers& registers) {
  auto saved = registers.saved;
  Analysis::State state;
  for (std::size_t n = 0; n < saved_register_count; ++n) {
    const bool is_near = data_.object_at(saved[n]) != nullptr ||
                         data_.object_at(saved[n] - 1) != nullptr || data_.is_flag(saved[n]);
    if (!is_near) saved[n] = 0;
    state[saved_registers[n]] = saved[n];
  }
  const auto lock = code_.lock();
  const std::pair key{registers.pc, saved};
  const auto known = frames_.find(key);
  if (known != frames_.end()) return known->second;
  Summary summary = Analysis{*this, registers.pc - 1, callee_depth}.from_return(state);
  return frames_[key] = std::move(summary.unguarded);
}

const LazyUses::Summary& LazyUses::summary_of(Address function, int depth) {
  const Search search{function, depth};
  const auto known = functions_.find(search);
  if (known != functions_.end()) return known->second;
  const auto [running, is_new] = running_.try_emplace(search, false);
  if (!is_new) {
    running->second = true;
    return nothing_yet_;
  }

  const std::size_t earlier = finished_.size();
  Summary summary = Analysis{*this, function, depth}.from_entry();
  // The functions that call back into this one were summarized without what it uses.
  if (running_.extract(running).mapped() && !summary.unguarded.empty() &&
      forgotten_count_ < max_forgotten_summaries) {
    forgotten_count_ += finished_.size() - earlier;
    for (; finished_.size() > earlier; finished_.pop_back()) functions_.erase(finished_.back());
  }
  finished_.push_back(search);
  return functions_[search] = std::move(summary);
}

// Only code with a local name can reach a local static without its guard. Any can reach a global.
bool LazyUses::counts_as_level(Address callee) const {
  if (local_symbol_at(code_, callee) != nullptr) return false;
  const Symbol* symbol = data_.has_global_of_coroutine() ? code_.symbols().at(callee) : nullptr;
  return symbol == nullptr || is_of_perdure_or_protobuf(*symbol);
}

const Symbol* LazyUses::followed_symbol_at(Address pointer) const {
  if (const Symbol* symbol = local_symbol_at(code_, pointer)) return symbol;
  const Symbol* symbol = data_.has_global_of_coroutine() ? code_.symbols().at(pointer) : nullptr;
  return symbol != nullptr && (symbol->name.starts_with("_ZTV") || is_invoker(*symbol)) ? symbol
                                                                                        : nullptr;
}

const std::optional<std::vector<Range>>& LazyUses::whole_effect_of(
    const Initialization& initialization) {
  const auto lock = code_.lock();
  const auto [effect, is_new] = effects_.try_emplace(initialization.flag);
  if (const Symbol* flag = is_new ? code_.symbols().at(initialization.flag) : nullptr;
      flag != nullptr && !is_of_runtime_library(*flag)) {
    effect->second = find_whole_effect(code_, initialization, initializers_.guarded_by(*flag));
  }
  return effect->second;
}

LazyUses::Objects LazyUses::behind(Address pointer) {
  if (followed_symbol_at(pointer) == nullptr) return {};
  const auto lock = code_.lock();
  return behind(pointer, callee_depth);
}

LazyUses::Objects LazyUses::behind(Address pointer, int depth) {
  Objects objects;
  const Symbol* symbol = followed_symbol_at(pointer);
  if (symbol == nullptr) return objects;
  const auto add = [&](Address entry) {
    const Function* function = code_.function_at(entry);
    if (function == nullptr || function->table.code.begin != entry) return;
    for (const LazyObject* object : summary_of(entry, depth).unguarded) {
      // The function may be the very one that sets a global up.
      const Initialization& initialization = object->initialization;
      if (!object->is_inferred || (initialization.stack != 0 && initialization.code != entry &&
                                   (entry != pointer || is_invoker(*symbol)))) {
        objects.insert(object);
      }
    }
  };
  if (code_.function_at(pointer) != nullptr) {
    add(pointer);
  } else {
    for_each_word(symbol->memory, code_.executable().memory,
                  [&](Address, Address entry) { add(entry); });
  }
  return objects;
}

}  // namespace perdure::detail
