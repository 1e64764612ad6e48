#pragma once

// The payload of a `step` or `spawn` entry.

#include <string>
#include <string_view>
#include <vector>

#include "runtime/values/digest_object.hpp"

namespace perdure::detail {

struct CallRecord {
  /// A child's.
  std::string id{};
  /// The step refers to the task's memory.
  bool borrows = false;
  /// The readable form, a JSON array. Empty if there are no arguments, or they are hidden.
  std::string arguments{};
  /// One for each argument, unless they may change.
  std::vector<Digest> digests{};
  std::vector<NamedDigest> captures{};

  /// Empty if there is nothing to record.
  [[nodiscard]] std::string to_json() const;
  /// Throws `Errc::corrupt`.
  static CallRecord from_json(std::string_view payload);
};

/// How `now` differs from what was recorded, as in "its argument 1 differs", or empty if it does
/// not. It compares the values that both have.
std::string find_difference(const CallRecord& recorded, const CallRecord& now);

}  // namespace perdure::detail
