#pragma once

// Signing a task's snapshot for one place in one task's journal. Without keys, both functions
// use the key of the executable.

#include <perdure/snapshot.hpp>

#include "runtime/store/records.hpp"

namespace perdure::detail {

[[nodiscard]] StoredSnapshot sealed(StoredSnapshot snapshot, const Claim& claim,
                                    const SnapshotKeys& keys);

/// Throws `Error` unless all of `snapshot` is as one of the keys sealed it for this run of the
/// task.
void check_seal(const StoredSnapshot& snapshot, const Claim& claim, const SnapshotKeys& keys);

}  // namespace perdure::detail
