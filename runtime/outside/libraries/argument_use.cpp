#include "runtime/outside/libraries/argument_use.hpp"

#include <map>
#include <numeric>

#include "runtime/arch/data_flow.hpp"
#include "runtime/outside/libraries/code_paths.hpp"

namespace perdure::detail {
namespace {

/// What holds something that came from the arguments.
struct Taint {
  Places places = 0;
  /// The registers that were set since the last call, with anything.
  Places set = 0;
  /// Those of them that nothing has read since.
  Places unread = 0;
  std::set<std::int64_t> frame_slots;

  bool merge(const Taint& more) {
    const bool grows =
        (more.places & ~places) != 0 || (set & ~more.set) != 0 || (unread & ~more.unread) != 0;
    const std::size_t slot_count = frame_slots.size();
    places |= more.places;
    set &= more.set;
    unread &= more.unread;
    frame_slots.insert(more.frame_slots.begin(), more.frame_slots.end());
    return grows || frame_slots.size() != slot_count;
  }
};

struct TaintEffect {
  /// Something tainted is stored or decides.
  bool is_used = false;
  /// What is tainted on return.
  Places places = 0;
};

/// Nothing says how many arguments unknown code takes. They are taken to be the first, those that
/// the caller has set, and any before one that it has set for no other use.
TaintEffect effect_of_unknown(const Taint& taint) {
  Places passed = call_places.integer_arguments[0] | (taint.set & call_places.vector_arguments);
  Places so_far = 0;
  for (const Places argument : call_places.integer_arguments) {
    so_far |= argument;
    passed |= (taint.unread & argument) != 0 ? so_far : taint.set & argument;
  }
  if ((taint.places & passed) == 0) return {false, taint.places & call_places.vector_result};
  return {true, call_places.integer_result | call_places.vector_result};
}

class TaintFinder {
 public:
  explicit TaintFinder(const LibraryCode& code) : code_(code) {}

  /// Without a `part`, the whole function counts.
  TaintEffect effect_of(Address function, Places tainted, const std::set<Address>* part,
                        int depth) {
    const Range range = code_.code_of(function);
    TaintEffect effect;
    const auto step = [&](const Instruction& instruction, Taint& taint) {
      bool is_used = false;
      if (instruction.flow == Instruction::Flow::call) {
        // A call that never returns ends the process.
        is_used = call(function, instruction, taint, depth) && instruction.end() != range.end;
      } else {
        is_used = move(instruction, taint);
        if (leaves_function(instruction, range)) {
          Taint after = taint;
          is_used = call(function, instruction, after, depth) || is_used;
          effect.places |= after.places;
        }
      }
      if (instruction.flow == Instruction::Flow::leave) effect.places |= taint.places;
      if (is_used && (part == nullptr || part->contains(instruction.address)))
        effect.is_used = true;
    };
    follow_paths(decode(range), Taint{tainted, 0, 0, {}}, {}, step,
                 [](Taint& into, const Taint& more) { return into.merge(more); });
    return effect;
  }

 private:
  static bool move(const Instruction& instruction, Taint& taint) {
    const DataFlow flow = data_flow_at(instruction.address);
    const bool is_in_slot = flow.frame_slot && taint.frame_slots.contains(*flow.frame_slot);
    const bool is_tainted =
        (taint.places & flow.reads) != 0 ||
        (flow.reads_memory && (is_in_slot || (taint.places & (flow.base | flow.index)) != 0));
    bool is_used = is_tainted && instruction.flow == Instruction::Flow::branch;
    if (flow.writes_memory && flow.frame_slot) {
      if (is_tainted) taint.frame_slots.insert(*flow.frame_slot);
    } else if (flow.writes_memory && (taint.places & flow.base) == 0) {
      // What is stored through an argument is a result.
      is_used = is_tainted || (taint.places & flow.index) != 0;
    }
    taint.places = is_tainted ? taint.places | flow.writes : taint.places & ~flow.writes;
    taint.set |= flow.writes;
    taint.unread = (taint.unread & ~(flow.reads | flow.base | flow.index)) | flow.writes;
    return is_used;
  }

  bool call(Address function, const Instruction& instruction, Taint& taint, int depth) {
    const auto calls = code_.calls_in(function);
    const auto found =
        std::ranges::find(calls, instruction.address, &LibraryCode::Call::instruction);
    const Address callee = found == calls.end() ? 0 : code_.callee(*found);
    const Places given = taint.places & ~call_places.preserved;
    TaintEffect effect;
    if (given != 0 && (callee == 0 || depth == 0)) {
      effect = effect_of_unknown(taint);
    } else if (given != 0) {
      const auto [known, is_new] = effects_.try_emplace({callee, given});
      if (is_new) known->second = effect_of(callee, given, nullptr, depth - 1);
      effect = known->second;
    }
    taint.places =
        (taint.places & call_places.preserved) | (effect.places & ~call_places.preserved);
    taint.set = 0;
    taint.unread = 0;
    return effect.is_used;
  }

  const LibraryCode& code_;
  std::map<std::pair<Address, Places>, TaintEffect> effects_;
};

}  // namespace

bool depends_on_arguments(const LibraryCode& code, Address function,
                          const std::set<Address>& part) {
  constexpr int depth = 4;
  const auto& integers = call_places.integer_arguments;
  const Places arguments =
      std::reduce(integers.begin(), integers.end(), call_places.vector_arguments, std::bit_or{});
  return TaintFinder{code}.effect_of(function, arguments, &part, depth).is_used;
}

}  // namespace perdure::detail
