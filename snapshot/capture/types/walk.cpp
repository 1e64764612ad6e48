#include "snapshot/capture/types/walk.hpp"

#include <algorithm>

#include "snapshot/program/debug/call_plan.hpp"

namespace perdure::detail {

class TypedWalk::Report final : public Sighting {
 public:
  Report(TypedWalk& walk, Address at, const Step& from)
      : memory_(walk.memory_), variable_(walk.variables_[from.variable]), from_(from), at_(at) {
    local = variable_.local;
    frame = variable_.frame;
    is_direct = from.parent == nullptr;
    is_certain = variable_.is_certain();
    address = is_direct && local != nullptr && local->place == Local::Place::computed ? 0 : at;
  }

  [[nodiscard]] Origin origin() const override {
    return {variable_.place, path_to(memory_, local != nullptr ? local->name : "", from_, at_)};
  }

 private:
  Memory& memory_;
  const Variable& variable_;
  const Step& from_;
  Address at_;
};

void TypedWalk::run(const std::vector<Activations>& frames, std::optional<Value> root) {
  list_variables(frames, root);
  for (const bool certain : {true, false}) {
    for (const Variable& variable : variables_) {
      if (variable.is_certain() != certain) continue;
      if (variable.local != nullptr && !variable.local->missing.empty()) {
        scan_partly_known(variable.step.value(), variable.step);
      } else {
        scan(variable.step.value(), variable.step);
      }
    }
    run_queues();
    for (const auto& [id, step] : claims_.take_unexplained()) {
      observer_.opaque_bytes(memory_.image().blocks[id].range(),
                             HazardObserver::Opaque::untyped_block,
                             Report{*this, step.address, *step.parent});
    }
    claims_.start_doubting();
  }
}

void TypedWalk::list_variables(const std::vector<Activations>& frames, std::optional<Value> root) {
  Variable of_root;
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    for (const Activation& activation : frames[frame]) {
      if (activation.signature != nullptr &&
          !debug::is_library_function(activation.place.function)) {
        of_root = {{}, nullptr, activation.place, frame};
      }
      for (const Local& local : activation.locals) {
        const auto value = local.type->is_traced ? value_of(memory_, local) : std::nullopt;
        if (!value) continue;
        variables_.push_back({{nullptr, local.type, address_of(value->bytes)},
                              &local,
                              activation.place,
                              frame,
                              observer_.is_finished_with(local, frame)});
      }
    }
  }
  if (root) {
    of_root.step = {nullptr, root->type, root->address};
    variables_.push_back(of_root);
  }
  // What is reached in several ways is best named by the user's own variables.
  std::stable_partition(variables_.begin(), variables_.end(), [](const Variable& variable) {
    return variable.local == nullptr || !variable.local->name.starts_with("__");
  });

  std::vector<Range> ranges;
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    Step& step = variables_[i].step;
    step.variable = i;
    if (variables_[i].is_certain())
      ranges.push_back({step.address, step.address + step.type->size});
  }
  std::ranges::sort(ranges, {}, &Range::begin);
  for (const Range range : ranges) {
    if (scanned_.empty() || scanned_.back().end < range.begin) scanned_.push_back(range);
    scanned_.back().end = std::max(scanned_.back().end, range.end);
  }
}

// A pointer to just past a variable is more likely its end than the start of a temporary.
bool TypedWalk::is_in_variable(Address target, Form pointer) const {
  const auto found =
      std::ranges::partition_point(scanned_, [&](Range range) { return range.end < target; });
  return found != scanned_.end() &&
         (found->contains(target) || (pointer == Form::pointer && target == found->end));
}

void TypedWalk::run_queues() {
  const auto has_work = [](const Queue& queue) { return queue.done < queue.steps.size(); };
  for (auto queue = queues_.begin();
       (queue = std::ranges::find_if(queues_, has_work)) != queues_.end();) {
    follow(queue->steps[queue->done++]);
  }
}

bool TypedWalk::is_outside(Address target, HazardObserver::Pointer kind, Address at,
                           const Step& from) {
  if (target == 0 || memory_.image().owns(target)) return false;
  observer_.outside_pointer(target, kind, Report{*this, at, from});
  return true;
}

void TypedWalk::report_opaque(Value value, HazardObserver::Opaque kind, const Step& from) {
  observer_.opaque_bytes({value.address, value.address + value.type->size}, kind,
                         Report{*this, value.address, from});
}

void TypedWalk::report_resource(std::uint64_t handle, HazardObserver::Resource kind, Address at,
                                const Step& from) {
  observer_.resource(handle, kind, Report{*this, at, from});
}

}  // namespace perdure::detail
