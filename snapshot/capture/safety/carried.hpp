#pragma once

#include <optional>
#include <span>
#include <string>

#include "snapshot/capture/safety/conditions.hpp"
#include "snapshot/capture/safety/process_memory.hpp"
#include "snapshot/program/code/lazy_use.hpp"

// The little of its process that a snapshot takes along: plain data that an initializer computed,
// and the names of time zones.

namespace perdure::detail {

/// What `initialization` did, if doing that to another process is as good as running it there, and
/// nothing has changed it since. It must have run in a coroutine.
std::optional<CarriedStatic> carry(const Initialization& initialization, LazyUses& uses,
                                   ProcessMemory& memory, std::uint64_t max_bytes);

/// Whether this process still has zeros wherever `carried` would write.
bool has_room_for(const CarriedStatic& carried);

/// The text at `address`, which is mapped, if it may be the abbreviation of a time zone.
std::optional<std::string> zone_name_at(Address address);

/// Points each word to a copy of its name that lasts as long as the process.
void replace_zone_names(std::span<const ZoneName> words);

}  // namespace perdure::detail
