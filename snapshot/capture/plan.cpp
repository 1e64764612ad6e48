#include "snapshot/capture/plan.hpp"

#include "snapshot/capture/reachability.hpp"
#include "snapshot/capture/safety/check.hpp"
#include "snapshot/capture/split_debug_info.hpp"
#include "snapshot/model/block_index.hpp"

namespace perdure::detail {

Plan plan_snapshot(Program& program, const Image& image, const SnapshotOptions& options) {
  const BlockIndex index{image.extents, image.blocks};
  Plan plan;
  plan.build_id = program.build_id();
  plan.frames = program.unwind(image);
  SafetyCheck check{program, image, index, plan.frames, options.checks};
  plan.typing = type_image(program, image, index, plan.frames, check);
  plan.saved = options.keep_unreachable
                   ? std::vector<bool>(image.blocks.size(), true)
                   : find_reachable(image, index, plan.typing.reached_for_certain);
  const ResumeConditions conditions = check.finish(plan.typing, plan.saved);
  if (options.checks) require_split_debug_info(program, conditions);
  plan.safety = serialize(conditions) + image.conditions;
  plan.reach = check.take_reach();
  return plan;
}

}  // namespace perdure::detail
