#include "snapshot/program/code/initializer_effect.hpp"

#include <cxxabi.h>
#include <pthread.h>

#include <algorithm>
#include <bit>
#include <set>
#include <string_view>

#include "snapshot/program/code/lazy_data.hpp"

namespace perdure::detail {
namespace {

/// An initializer that needs more functions than this is not worth the search.
constexpr std::size_t max_effect_functions = 256;

/// A mangled name from its outermost namespace on, or nothing.
std::string_view from_outer_scope(std::string_view name) {
  if (!name.starts_with("_Z")) return {};
  name.remove_prefix(name.starts_with("_ZGV") || name.starts_with("_ZGR") ? 4 : 2);
  return name.substr(std::min(name.size(), name.find_first_not_of("ZNKL")));
}

/// Whether a function of the C library only computes, from its arguments and into them.
bool only_computes(std::string_view import) {
  constexpr std::string_view others[] = {
      "memchr", "memcmp",   "memcpy",  "memmove",          "memset",       "bcmp",
      "strchr", "strcmp",   "strcpy",  "strlen",           "strncmp",      "strncpy",
      "strcat", "snprintf", "sprintf", "__errno_location", "__memcpy_chk", "__snprintf_chk"};
  constexpr std::string_view mathematics[] = {
      "acos",  "acosh", "asin",  "asinh", "atan",  "atan2", "atanh",  "cbrt",   "ceil", "cos",
      "cosh",  "erf",   "erfc",  "exp",   "exp2",  "expm1", "floor",  "fma",    "fmax", "fmin",
      "fmod",  "frexp", "hypot", "ldexp", "log",   "log10", "log1p",  "log2",   "pow",  "rint",
      "round", "sin",   "sinh",  "sqrt",  "trunc", "tan",   "tgamma", "sincos", "tanh", "lround"};
  const bool has_suffix = import.ends_with('f') || import.ends_with('l');
  return std::ranges::count(others, import) != 0 || std::ranges::count(mathematics, import) != 0 ||
         (has_suffix && std::ranges::count(mathematics, import.substr(0, import.size() - 1)) != 0);
}

/// The instructions of `graph` from which one that `is_goal` accepts is reached. Paths end there,
/// and where `is_barrier` holds.
template <class Goal, class Barrier>
std::vector<const Instruction*> leading_to(const FlowGraph& graph, Goal is_goal,
                                           Barrier is_barrier) {
  std::vector<std::vector<FlowGraph::NodeId>> predecessors(graph.nodes.size());
  std::vector<FlowGraph::NodeId> pending;
  std::vector<bool> seen(graph.nodes.size());
  graph.walk([&](FlowGraph::NodeId id) {
    if (is_goal(graph.nodes[id])) {
      pending.push_back(id);
      seen[id] = true;
      return false;
    }
    if (is_barrier(graph.nodes[id])) return false;
    for (const auto next : graph.nodes[id].successors) predecessors[next].push_back(id);
    return true;
  });
  std::vector<const Instruction*> found;
  while (!pending.empty()) {
    const FlowGraph::NodeId id = pending.back();
    pending.pop_back();
    for (const FlowGraph::NodeId earlier : predecessors[id]) {
      if (seen[earlier]) continue;
      seen[earlier] = true;
      found.push_back(graph.nodes[earlier].instruction);
      pending.push_back(earlier);
    }
  }
  return found;
}

/// Looks through the code of one initializer that has completed, and so took no path that throws.
class EffectSearch {
 public:
  EffectSearch(MachineCode& code, const Initialization& initialization, std::vector<Range> own)
      : code_(code), initialization_(initialization), own_(std::move(own)) {}

  /// Whether it keeps to its own variables.
  bool run() {
    const bool is_once = initialization_.kind == Initialization::Kind::once;
    if (is_once) {
      pending_.push_back(initialization_.code);
    } else {
      const auto instructions = instructions_under_guard(code_, initialization_.code);
      if (instructions.empty() || !are_harmless(instructions)) return false;
    }
    while (!pending_.empty() && seen_.size() <= max_effect_functions) {
      const FlowGraph graph = code_.flow_from(pending_.back());
      pending_.pop_back();
      if (graph.nodes.empty() || !are_harmless(on_paths_that_return(graph))) return false;
    }
    return pending_.empty();
  }

  [[nodiscard]] bool mentions(Range variable) const { return mentioned_.contains(variable.begin); }

 private:
  static std::vector<const Instruction*> on_paths_that_return(const FlowGraph& graph) {
    using Node = FlowGraph::Node;
    auto instructions = leading_to(
        graph, [](const Node& node) { return node.exits && node.successors.empty(); },
        [](const Node&) { return false; });
    instructions.push_back(graph.nodes.front().instruction);
    for (const Node& node : graph.nodes) {
      if (node.exits) instructions.push_back(node.instruction);
    }
    // A conditional tail call that is the only way out has no later goal to lead to.
    if (std::ranges::any_of(
            graph.nodes, [](const Node& node) { return node.exits && !node.successors.empty(); })) {
      for (const Node& node : graph.nodes) instructions.push_back(node.instruction);
    }
    return instructions;
  }

  bool are_harmless(const std::vector<const Instruction*>& instructions) {
    return std::ranges::all_of(instructions, [&](const Instruction* instruction) {
      return has_harmless_operand(*instruction) && has_harmless_flow(*instruction);
    });
  }

  bool has_harmless_operand(const Instruction& instruction) {
    if (!instruction.operand || instruction.flow == Instruction::Flow::call) return true;
    const Address address = instruction.operand->displacement;
    const Module& executable = code_.executable();
    if (executable.thread_variables.contains(address) || address == any_thread) {
      // `std::call_once` passes its function in a thread_local.
      const Symbol* symbol = code_.symbols().at(address);
      return initialization_.kind == Initialization::Kind::once &&
             (symbol == nullptr || is_of_runtime_library(*symbol));
    }
    if (!executable.variables.contains(address) || address == initialization_.flag) return true;
    for (const Range variable : own_) {
      if (!variable.contains(address)) continue;
      mentioned_.insert(variable.begin);
      return true;
    }
    const bool is_an_end = std::ranges::count(own_, address, &Range::end) != 0;
    return is_an_end && instruction.operand->size == 0;
  }

  bool has_harmless_flow(const Instruction& instruction) {
    // Only an instruction that asks about the processor fills so many registers.
    if (instruction.flow == Instruction::Flow::next) return std::popcount(instruction.writes) < 4;
    if (instruction.flow == Instruction::Flow::leave || instruction.flow == Instruction::Flow::trap)
      return true;
    const Address target = instruction.target;
    if (instruction.flow != Instruction::Flow::call && target != 0 &&
        code_.function_at(target) == code_.function_at(instruction.address)) {
      return true;
    }
    if (target == address_of(&abi::__cxa_guard_acquire) || target == address_of(&::pthread_once))
      return false;
    if (is_language_support(target)) return true;
    if (const auto import = code_.import_called_by(instruction); !import.empty()) {
      return only_computes(import);
    }
    if (target != 0 && seen_.insert(target).second) pending_.push_back(target);
    return target != 0;
  }

  MachineCode& code_;
  const Initialization& initialization_;
  std::vector<Range> own_;
  std::set<Address> mentioned_;
  std::set<Address> seen_;
  std::vector<Address> pending_;
};

}  // namespace

bool is_of_perdure_or_protobuf(const Symbol& symbol) {
  const std::string_view name = from_outer_scope(symbol.name);
  // The last is what protoc writes for each file.
  return name.starts_with("7perdure") || name.starts_with("6google8protobuf") ||
         (symbol.name.find("descriptor_table_") != std::string_view::npos &&
          symbol.name.find("_2eproto") != std::string_view::npos);
}

bool is_private_to_standard_library(std::string_view name) {
  constexpr std::string_view facets[] = {"codecvt",   "collate",   "ctype",      "messages",
                                         "money_get", "money_put", "moneypunct", "moneypunct_cache",
                                         "num_get",   "num_put",   "numpunct",   "numpunct_cache",
                                         "time_get",  "time_put",  "timepunct",  "timepunct_cache"};
  constexpr std::string_view character_types[] = {"_c",  "_w",  "_cf",  "_ct",
                                                  "_wf", "_wt", "_c16", "_c32"};
  const std::size_t last = std::min(name.rfind('_'), name.size());
  return name == "c_locale_impl" || name == "facet_vec" ||
         (std::ranges::count(facets, name.substr(0, last)) != 0 &&
          std::ranges::count(character_types, name.substr(last)) != 0);
}

bool is_of_runtime_library(const Symbol& symbol) {
  constexpr std::string_view unnamed = "12_GLOBAL__N_1";
  const std::string_view name = from_outer_scope(symbol.name);
  if (name.starts_with(unnamed) && name.ends_with('E')) {
    // The length of the inner name comes before it.
    const std::size_t inner = name.find_first_not_of("0123456789", unnamed.size());
    if (is_private_to_standard_library(name.substr(inner, name.size() - inner - 1))) return true;
  }
  return name.starts_with('S') || name.starts_with("9__gnu_cxx") ||
         name.starts_with("10__cxxabiv1") || name.starts_with("11__sanitizer") ||
         name.starts_with("6__asan") || name.starts_with("6__tsan") ||
         symbol.name.starts_with("__libc_") || is_of_perdure_or_protobuf(symbol);
}

std::vector<const Symbol*> variables_changed_by(const Symbols& symbols,
                                                const Initialization& initialization) {
  std::vector<const Symbol*> variables;
  if (!initialization.changes) return variables;
  for (const ChangedWord& word : *initialization.changes) {
    for (Address at = word.address; at < word.address + sizeof at; ++at) {
      if ((!variables.empty() && variables.back()->memory.contains(at)) ||
          !word.differs_in({at, at + 1})) {
        continue;
      }
      const Symbol* symbol = symbols.at(at);
      if (symbol != nullptr && !symbol->memory.contains(initialization.flag)) {
        variables.push_back(symbol);
      }
    }
  }
  return variables;
}

std::vector<const Instruction*> instructions_under_guard(MachineCode& code,
                                                         Address return_address) {
  const auto calls = [](auto* function) {
    return [function](const FlowGraph::Node& node) {
      return node.instruction->target == address_of(function);
    };
  };
  return leading_to(code.flow_from(return_address - 1), calls(&abi::__cxa_guard_release),
                    calls(&abi::__cxa_guard_acquire));
}

std::optional<std::vector<Range>> find_whole_effect(MachineCode& code,
                                                    const Initialization& initialization,
                                                    std::span<const Range> guarded) {
  std::vector<Range> own{guarded.begin(), guarded.end()};
  for (const Symbol* variable : variables_changed_by(code.symbols(), initialization)) {
    // The statics of other functions have initializers of their own.
    if (!is_of_runtime_library(*variable) && !variable->name.starts_with("_ZGV") &&
        std::ranges::count(own, variable->memory) == 0) {
      own.push_back(variable->memory);
    }
  }
  EffectSearch search{code, initialization, own};
  if (!search.run()) return std::nullopt;
  // Another thread may have changed what its code does not name.
  std::erase_if(own, [&](Range one) {
    return !search.mentions(one) && std::ranges::count(guarded, one) == 0;
  });
  return own;
}

}  // namespace perdure::detail
