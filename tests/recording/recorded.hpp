#pragma once

// What a folder of traces holds, as babeltrace2 and as perdure's reader see it.

#include <perdure/facility.hpp>
#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::test {

using Lines = std::vector<std::string>;
using Numbers = std::vector<std::uint64_t>;

/// The events whose names start with `prefix`, in time order, as in `web:hit { status = 200 }`.
Lines printed_by_babeltrace(const std::filesystem::path& folder, std::string_view prefix);

/// The events that match `pattern`, in time order, as in `web:hit {status=200}`.
Lines printed_by_perdure(const std::filesystem::path& folder, std::string_view pattern);

/// One field of each event that matches `pattern`, in time order.
Numbers field_values(const std::filesystem::path& folder, std::string_view pattern,
                     std::string_view field);

/// The sizes of all the files below it.
std::uint64_t bytes_in_folder(const std::filesystem::path& folder);

struct Numbered {
  std::uint64_t number = 0;
  std::string_view filler{};
};
PERDURE_TRACE_STRUCT(Numbered, number, filler);

/// Records the events `first` to `last` of a facility, as `NAME:numbered`, of about 1,000 bytes.
void record_numbered(std::string_view name, std::uint64_t first, std::uint64_t last);

Numbers numbers_from(std::uint64_t first, std::uint64_t last);

}  // namespace perdure::test
