#pragma once

// What the reports on traces have in common.

#include <nlohmann/json.hpp>
#include <perdure/trace_reader.hpp>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "replay/analysis/reading.hpp"
#include "schema/base/json_text.hpp"

namespace perdure::detail {

using TraceJson = nlohmann::ordered_json;

/// A label, a number, a string, or an array or object of those.
TraceJson field_json(const replay::Value& value);

/// A sentence for each kind of loss or flaw that there is.
std::vector<std::string> warnings_about(const replay::TraceSet& traces, const Flaws& flaws);

/// A line for each.
std::string warning_lines(const std::vector<std::string>& warnings);

/// The keys `losses` and `damage`.
TraceJson flaws_json(const replay::TraceSet& traces, const Flaws& flaws);

/// Printable, and cut to a width that suits a table.
std::string cell_text(std::string_view text, std::size_t width = 48);

/// A line that says how many rows were left out, if any were.
std::string left_out_line(std::size_t shown, std::size_t count, std::string_view things);

}  // namespace perdure::detail
