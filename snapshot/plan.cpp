#include "snapshot/plan.hpp"

#include "snapshot/block_index.hpp"
#include "snapshot/code/unwind.hpp"
#include "snapshot/reachability.hpp"

namespace perdure::detail {

Plan plan_snapshot(const Image& image, const SnapshotOptions& options) {
  const BlockIndex index{image.extents, image.blocks};
  Plan plan;
  plan.frames = unwind(image);
  HazardObserver ignore_hazards;
  plan.typing = type_image(image, index, plan.frames, ignore_hazards);
  plan.saved = options.keep_unreachable ? std::vector<bool>(image.blocks.size(), true)
                                        : find_reachable(image, index);
  return plan;
}

}  // namespace perdure::detail
