#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "snapshot/capture/types/block_claims.hpp"
#include "snapshot/capture/types/made_types.hpp"
#include "snapshot/capture/types/typing.hpp"

namespace perdure::detail {

/// Follows the live values of a coroutine, which gives types to its blocks and shows its hazards.
///
/// Scanning a value recurses only as deep as its type is nested. Whatever leads out of the value
/// becomes a `Step` in a queue, and the queues, which are kept, also record how each was reached.
class TypedWalk {
 public:
  TypedWalk(LiveMemory& memory, BlockClaims& claims, MadeTypes& made, HazardObserver& observer)
      : memory_(memory), claims_(claims), made_(made), observer_(observer) {}

  void run(const std::vector<Activations>& frames, std::optional<Value> root);

 private:
  /// A local, or with none the root.
  struct Variable {
    Step step;
    const Local* local = nullptr;
    SourcePlace place;
    std::size_t frame = 0;
    bool is_finished = false;

    [[nodiscard]] bool is_certain() const {
      return local == nullptr || (!local->may_be_uninitialized && !is_finished);
    }
  };
  /// Owners go first, since a plain pointer may lead to a part of their storage that is not alive,
  /// as `end()` does. Pointers into the middle of a block go last, when the most owners are known.
  enum Priority : std::uint8_t { owner, whole_object, interior };
  struct Queue {
    std::deque<Step> steps;
    std::size_t done = 0;
  };
  class Report;

  void list_variables(const std::vector<Activations>& frames, std::optional<Value> root);
  [[nodiscard]] bool is_in_variable(Address target, Form pointer) const;
  void run_queues();

  // In scan.cpp: what lies in a value's own bytes. `from` is the step that led to the value.
  void scan(const Value& value, const Step& from);
  void scan_run(const Value& first, std::uint64_t count, const Step& from);
  void scan_array(Value first, std::uint64_t count, const Step& from);
  void scan_partly_known(Value value, const Step& from);
  void scan_fields(const Value& object, const Step& from);
  void scan_role(Value object, const Step& from);
  void scan_erased(Value holder, const Step& from);
  void scan_code_pointer(Value pointer, Address target, const Step& from);
  void scan_pointer(Value pointer, const Step& from,
                    HazardObserver::Pointer plain_kind = HazardObserver::Pointer::data);
  void scan_view(Value view, const Step& from);
  void scan_container(const Value& container, const Step& from);

  // In follow.cpp: what a step leads to.
  void follow(const Step& step);
  void follow_pointer(const Step& step);
  bool follow_new_array(const Step& step, const Type& element);
  void follow_buffer(const Step& step);
  void follow_pieces(const Step& step);
  void follow_object(std::optional<Value> object, Address address, bool is_owner, const Step& step);
  bool own_array(Address address, const Type& element, std::uint64_t capacity, const Step& step);

  static Step step_to(const Value& value, const Step& from) {
    return {&from, value.type, value.address, from.variable};
  }
  void enqueue(Priority priority, Value value, const Step& from) {
    queues_[priority].steps.push_back(step_to(value, from));
  }

  /// Reports `target`, which the pointer at `at` has, if it is outside. Returns whether it is.
  bool is_outside(Address target, HazardObserver::Pointer kind, Address at, const Step& from);
  void report_opaque(Value value, HazardObserver::Opaque kind, const Step& from);
  void report_resource(std::uint64_t handle, HazardObserver::Resource kind, Address at,
                       const Step& from);

  LiveMemory& memory_;
  BlockClaims& claims_;
  MadeTypes& made_;
  HazardObserver& observer_;
  std::vector<Variable> variables_;
  /// The memory of the certain variables that hold pointers, in address order and merged.
  std::vector<Range> scanned_;
  std::array<Queue, 3> queues_;
};

}  // namespace perdure::detail
