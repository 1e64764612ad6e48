#pragma once

#include <perdure/snapshot.hpp>

#include "schema/base/bytes.hpp"
#include "snapshot/capture/plan.hpp"

namespace perdure::detail {

/// Gives `sink` the encoded `coroutine.v1.State` of an image, reading its memory in place.
SnapshotInfo write_state(const Image& image, const Plan& plan, const ByteSink& sink);

/// About as many bytes as that writes.
std::uint64_t estimate_state_bytes(const Image& image, const Plan& plan);

}  // namespace perdure::detail
