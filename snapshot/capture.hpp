#pragma once

#include <perdure/snapshot.hpp>

#include <filesystem>

#include "snapshot/capture/plan.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// Takes a snapshot of an image, in memory.
Snapshot capture(const Image& image, const Plan& plan);

/// Saves an image as `capture(image, plan).save(path, keys)` would, with no copy of it in
/// memory.
SnapshotInfo capture_to_file(const Image& image, const Plan& plan,
                             const std::filesystem::path& path, const SnapshotKeys& keys);

}  // namespace perdure::detail
