#pragma once

#include <optional>
#include <vector>

#include "snapshot/capture/types/typing.hpp"

// What the user's variables may hold where they are optimized out, going by their types.

namespace perdure::detail {

/// The guards over locks that are not the standard library's, but for those known not to own
/// theirs.
std::vector<Origin> lost_lock_guards(const Typing& typing);

/// A file stream or `FILE*`, or a pointer to one, if there is just one.
std::optional<Origin> lost_file(const Typing& typing);

/// A pointer, reference or view in `frame` that could lead into an object of `size` bytes. `type`
/// is that object's, or null if it is not known.
std::optional<Origin> lost_pointer_into(const Activations& frame, const Type* type,
                                        std::uint64_t size);

}  // namespace perdure::detail
