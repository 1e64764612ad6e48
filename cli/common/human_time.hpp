#pragma once

// Durations and times as people write them. The parsers throw `Errc::invalid_argument`, with a
// message that quotes the text and gives examples.

#include <cstdint>
#include <string>
#include <string_view>

namespace perdure::detail {

/// Nanoseconds from `250ms`, `1.5 s` or `1h30m`. The units are `ns`, `us`, `ms`, `s`, `m` or `min`,
/// `h`, `d` and `w`, or their words, such as `hours`. Only 0 needs none.
std::uint64_t parse_duration(std::string_view text);

/// Exact, so that `parse_duration` gives the same back: `250ms`, `1h30m`, `2m1.5s`.
std::string format_duration(std::uint64_t ns);

/// Nanoseconds since the Unix epoch, from ISO 8601: `2026-03-01T09:30:00.25Z`,
/// `2026-03-01 09:30+01:00`, `20260301T093000Z` or `2026-03-01`. A time with no zone is local, and
/// is refused if a change of the clocks skips or repeats it.
std::uint64_t parse_time(std::string_view text);

/// In UTC, with 0 to 9 decimals: `2026-03-01T09:30:00.250000000Z`.
std::string format_time(std::uint64_t unix_ns, int decimals = 9);

}  // namespace perdure::detail
