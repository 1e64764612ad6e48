#include "snapshot/program/code/unwind.hpp"

#include <map>

namespace perdure::detail {
namespace {

class Unwinder {
 public:
  Unwinder(Range stack, const LoadedModules& modules, FrameRules& own)
      : stack_(stack), modules_(modules), own_(own) {}

  /// Sets `frame.cfa`, and returns the caller's registers.
  std::optional<Registers> step(Frame& frame) {
    const FrameRule* rule = rule_at(frame.registers.pc);
    if (rule == nullptr) return std::nullopt;
    const auto cfa = evaluate(rule->cfa, frame.registers, 0);
    if (!cfa || *cfa <= frame.registers.sp || *cfa > stack_.end) return std::nullopt;
    const auto pc = evaluate(rule->return_address, frame.registers, *cfa);
    if (!pc) return std::nullopt;

    Registers caller{*pc, *cfa, frame.registers.saved};
    for (std::size_t i = 0; i < saved_register_count; ++i) {
      const auto& formula = rule->saved[i];
      if (!formula) continue;
      const auto value = evaluate(*formula, frame.registers, *cfa);
      if (!value) return std::nullopt;
      caller.saved[i] = *value;
    }
    frame.cfa = *cfa;
    return caller;
  }

 private:
  const FrameRule* rule_at(Address pc) {
    FrameRules* cache = &own_;
    if (!modules_.executable().memory.contains(pc)) {
      const auto library = modules_.module_at(pc);
      if (!library) return nullptr;
      cache = &libraries_.try_emplace(library->memory.begin, *library).first->second;
    }
    const auto& rule = cache->at_return(pc);
    return rule ? &*rule : nullptr;
  }

  /// Empty if it would read outside the stack.
  [[nodiscard]] std::optional<std::uint64_t> evaluate(const FrameRule::Formula& formula,
                                                      const Registers& registers,
                                                      Address cfa) const {
    const Address value = formula.sum(registers, cfa);
    if (!formula.load) return value;
    if (!stack_.contains(Range{value, value + sizeof(Address)})) return std::nullopt;
    return load_word(value);
  }

  Range stack_;
  const LoadedModules& modules_;
  FrameRules& own_;
  /// A library may be unloaded, so its rules are kept for one stack only.
  std::map<Address, FrameRules> libraries_;
};

}  // namespace

std::vector<Frame> unwind_stack(const Image& image, const LoadedModules& modules, FrameRules& own) {
  Unwinder unwinder{image.stack, modules, own};
  std::vector<Frame> frames;
  Frame frame{image.registers, 0, image.stack};
  while (const auto caller = unwinder.step(frame)) {
    frame.memory.end = frame.cfa;
    frames.push_back(frame);
    frame = {*caller, 0, {frame.cfa, image.stack.end}};
  }
  frames.push_back(frame);
  return frames;
}

}  // namespace perdure::detail
