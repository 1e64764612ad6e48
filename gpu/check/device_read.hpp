#pragma once

#include <perdure/compact_event.hpp>

#include <cstddef>

namespace perdure::detail {

/// Has the device read every byte of `events`, which are in its memory, and waits for it.
void read_device_memory(const CompactEvent* events, std::size_t n_events);

}  // namespace perdure::detail
