#include "runtime/outside/libraries/processor_use.hpp"

#include <perdure/v1/library_use.pb.h>

#include <algorithm>
#include <unordered_map>

#include "schema/base/text.hpp"
#include "snapshot/arch/features.hpp"
#include "snapshot/program/code/flow.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {
namespace {

/// What the executable's code needs. The lock of the machine code guards it.
class FeatureNeeds {
 public:
  explicit FeatureNeeds(MachineCode& code) : code_(code) {}

  /// From the return of a call on, up to where the code asks the processor again.
  Features after_call(Address return_address) {
    const auto [known, is_new] = after_calls_.try_emplace(return_address);
    if (!is_new) return known->second;
    const FlowGraph graph = code_.flow_from(return_address - 1);
    Features needs = 0;
    graph.walk([&](FlowGraph::NodeId id) {
      const Instruction& instruction = *graph.nodes[id].instruction;
      const FeatureUse use = features_used_by({instruction.address, instruction.end()});
      needs |= use.needs;
      if (graph.nodes[id].calls()) needs |= of_function(instruction.target, depth_);
      return !use.asks;
    });
    return known->second = needs;
  }

  /// If `word` points to a function, or to a virtual table.
  Features of_pointer(Address word) {
    const Module& executable = code_.executable();
    if (executable.code.contains(word)) return of_function(word, depth_);
    Features needs = 0;
    for (; executable.relocated_constants.contains(Range{word, word + sizeof word}) &&
           executable.code.contains(peek_word(word));
         word += sizeof word) {
      needs |= of_function(peek_word(word), depth_);
    }
    return needs;
  }

 private:
  const FeatureUse& use_by(Address entry) {
    const auto [known, is_new] = uses_.try_emplace(entry);
    if (!is_new || !code_.executable().code.contains(entry)) return known->second;
    const auto table = exception_table_at(entry);
    if (table && table->code.begin == entry) known->second = features_used_by(table->code);
    return known->second;
  }

  /// A function that asks the processor chooses for itself, in whichever process it runs.
  Features of_function(Address entry, int depth) {
    const FeatureUse use = use_by(entry);
    if (use.asks) return 0;
    if (depth == 1 && use.needs == 0) return 0;
    const auto [known, is_new] = of_functions_.try_emplace({entry, depth});
    const Function* function = is_new ? code_.function_at(entry) : nullptr;
    if (function == nullptr || function->table.code.begin != entry) return known->second;
    Features needs = use.needs;
    for (const Instruction& instruction : function->instructions) {
      if (instruction.target == 0 || function->table.code.contains(instruction.target)) continue;
      if (use_by(instruction.target).asks) return 0;
      if (depth > 1) needs |= of_function(instruction.target, depth - 1);
    }
    return known->second = needs;
  }

  MachineCode& code_;
  /// Few programs make such choices, and the others need not pay for a deep search.
  int depth_ = has_feature_record() ? 3 : 1;
  std::unordered_map<Address, Features> after_calls_;
  std::unordered_map<Address, FeatureUse> uses_;
  std::map<std::pair<Address, int>, Features> of_functions_;
};

}  // namespace

void save_features(Program& program, const Image& image, v1::LibraryUse& saved) {
  const std::vector<Frame> frames = program.unwind(image);
  // Code that this processor could not run is not what the coroutine chose.
  Features unlisted = available_features();
  const auto add = [&](Features needs, Address code) {
    if ((needs & unlisted) == 0) return;
    for (const std::string_view name : names_of(needs & unlisted)) {
      v1::UsedFeature& feature = *saved.add_features();
      feature.set_name(std::string{name});
      feature.set_code(code);
    }
    unlisted &= ~needs;
  };

  static FeatureNeeds& needs = *new FeatureNeeds{program.code()};
  const auto lock = program.code().lock();
  for (const Frame& frame : frames) add(needs.after_call(frame.registers.pc), frame.registers.pc);
  if (!has_feature_record()) return;

  const auto add_pointers = [&](Range memory) {
    for_each_word(memory, program.executable().code_and_constants(),
                  [&](Address, std::uint64_t word) { add(needs.of_pointer(word), word); });
  };
  add_pointers({image.stack.begin, image.root.end});
  constexpr std::uint64_t largest_object_bytes = 1024;
  for (const Block& block : image.blocks) {
    if (block.size <= largest_object_bytes) add_pointers(block.range());
  }
}

void require_features(Program& program, const v1::LibraryUse& saved) {
  if (saved.features().empty()) return;
  const std::vector<std::string_view> available = names_of(available_features());
  std::string missing;
  const Symbol* user = nullptr;
  for (const v1::UsedFeature& feature : saved.features()) {
    if (std::ranges::count(available, feature.name()) != 0) continue;
    missing += (missing.empty() ? "" : ", ") + feature.name();
    if (user == nullptr) user = program.symbols().at(feature.code());
  }
  if (missing.empty()) return;
  fail(Errc::resume_refused, "its code", user == nullptr ? "" : " in " + readable_name(*user),
       " was chosen for a processor with ", missing,
       ", which this one lacks; resume it on such a processor, or yield outside that code and "
       "choose it again after each yield");
}

}  // namespace perdure::detail
