#include "snapshot/program/code/unwind.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "snapshot/program/code/frame_rule.hpp"

namespace perdure::detail {
namespace {

/// One module's rules by return address.
class RuleCache {
 public:
  explicit RuleCache(const Module& module) : rules_(module) {}

  /// The result lives as long as the cache.
  const std::optional<FrameRule>& at_return(Address pc) {
    const std::lock_guard lock{mutex_};
    auto found = cache_.find(pc);
    // A call that never returns may be the last instruction of its function.
    if (found == cache_.end()) found = cache_.emplace(pc, rules_.at(pc - 1)).first;
    return found->second;
  }

 private:
  std::mutex mutex_;
  FrameRules rules_;
  std::unordered_map<Address, std::optional<FrameRule>> cache_;
};

class Unwinder {
 public:
  explicit Unwinder(Range stack) : stack_(stack) {}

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
    static RuleCache& own = *new RuleCache{own_module()};
    RuleCache* cache = &own;
    if (!own_module().memory.contains(pc)) {
      const auto library = module_at(pc);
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
  /// A library may be unloaded, so its rules are kept for one stack only.
  std::map<Address, RuleCache> libraries_;
};

}  // namespace

std::vector<Frame> unwind(const Image& image) {
  Unwinder unwinder{image.stack};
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
