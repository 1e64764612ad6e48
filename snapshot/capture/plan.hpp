#pragma once

#include <perdure/snapshot.hpp>

#include <string>
#include <vector>

#include "snapshot/capture/safety/shared_blocks.hpp"
#include "snapshot/capture/types/typing.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// What a snapshot of one image will hold.
struct Plan {
  std::string build_id;
  std::vector<Frame> frames;
  /// For each of the image's blocks, whether it is saved.
  std::vector<bool> saved;
  /// And how the live variables lead to it.
  std::vector<Reach> reach;
  Typing typing;
  /// A serialized `perdure.v1.Safety`.
  std::string safety;
};

/// Studies an image without changing it. Throws `Errc::snapshot_refused` if it would resume
/// wrongly.
Plan plan_snapshot(Program& program, const Image& image, const SnapshotOptions& options);

}  // namespace perdure::detail
