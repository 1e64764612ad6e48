#pragma once

#include <string>
#include <string_view>

namespace perdure::detail {

/// `text` as one line that cannot steer a terminal. Control characters, those that reorder text,
/// and bytes that are not UTF-8 become `\x1b` and the like; all else is kept.
std::string printable(std::string_view text);

}  // namespace perdure::detail
