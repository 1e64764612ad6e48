#pragma once

// Taking and resuming a fiber's snapshots, with their checks and trace events.

#include <perdure/snapshot.hpp>

#include <filesystem>

#include "runtime/coroutine/fiber.hpp"
#include "snapshot/model/description.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

Snapshot snapshot_fiber(Fiber& fiber, const Signature& signature, const SnapshotOptions& options);

SnapshotInfo save_fiber(Fiber& fiber, const Signature& signature, const SnapshotOptions& options,
                        const std::filesystem::path& path, const SnapshotKeys& keys);

FiberPtr resume_fiber(const Snapshot& snapshot, const Signature& signature,
                      const ResumeOptions& options, const Revival& revival);

}  // namespace perdure::detail
