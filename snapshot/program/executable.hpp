#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// The loaded image whose addresses stay the same from process to process, if it is pinned.
struct Executable {
  struct Segment {
    Range range;
    bool writable = false;
    bool code = false;
  };

  /// The GNU build id in lowercase hex, or empty.
  std::string build_id;
  /// From the first segment's start to the last one's end.
  Range range;
  std::vector<Segment> segments;
  /// Why it is not pinned, or empty if it is.
  std::string_view not_pinned_because;
};

const Executable& this_executable();

/// Throws `Errc::not_pinned` unless it is. `operation` completes "cannot ...".
void require_pinned(std::string_view operation);

}  // namespace perdure::detail
