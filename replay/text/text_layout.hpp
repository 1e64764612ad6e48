#pragma once

// Numbers, times and columns, as people read them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::detail {

/// "1,234,567".
std::string grouped(std::uint64_t number);

/// "1 task" and "1,200 tasks". Without `many`, the plural is `one` and an s.
std::string counted(std::uint64_t count, std::string_view one, std::string_view many = {});

/// In the largest unit that divides `step_ns`, of which `time_ns` is a multiple: "1,500 ms".
std::string exact_time(std::uint64_t time_ns, std::uint64_t step_ns);

/// To three digits or so: "1.25 ms".
std::string rounded_time(double time_ns);

/// The number of code points in valid UTF-8.
std::size_t width_of(std::string_view text);

enum class Align { left, right };

struct Column {
  std::string heading;
  Align align;
};

/// One text for each column.
using Row = std::vector<std::string>;

/// A line of headings, then one for each row.
std::string lay_out(const std::vector<Column>& columns, std::vector<Row> rows);

}  // namespace perdure::detail
