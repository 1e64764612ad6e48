#pragma once

// The process's table of the objects behind Externals, as a coroutine's life cycle uses it.

#include <perdure/external.hpp>

#include <cstdint>
#include <vector>

#include "snapshot/model/description.hpp"

namespace perdure::detail {

/// Serializes every object of one coroutine. Throws `Errc::snapshot_refused` if one's type has no
/// serializer, and whatever a serializer throws.
std::vector<SavedExternal> save_externals(std::uint64_t owner_cookie);

/// Destroys whatever objects a coroutine still has.
void drop_externals(std::uint64_t owner_cookie) noexcept;

/// Loads a snapshot's objects into the table. Throws `Errc::resume_refused` if one's type has no
/// serializer, and whatever a serializer throws.
void load_externals(const Description& saved);

/// Tells the loaded objects that the resume has succeeded.
void confirm_externals(std::uint64_t owner_cookie);

}  // namespace perdure::detail
