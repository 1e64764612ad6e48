#include "replay/text/text_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace perdure::detail {
namespace {

struct TimeUnit {
  std::string_view name;
  std::uint64_t ns;
};

/// The largest unit that `suits`, or else nanoseconds.
template <class Predicate>
TimeUnit largest_unit(const Predicate& suits) {
  static constexpr std::array<TimeUnit, 7> units{{{"d", 86'400'000'000'000},
                                                  {"h", 3'600'000'000'000},
                                                  {"min", 60'000'000'000},
                                                  {"s", 1'000'000'000},
                                                  {"ms", 1'000'000},
                                                  {"us", 1'000},
                                                  {"ns", 1}}};
  return *std::find_if(units.begin(), units.end() - 1, suits);
}

}  // namespace

std::string grouped(std::uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return grouped(count) + ' ' + (many.empty() ? std::string{one} + 's' : std::string{many});
}

std::string exact_time(std::uint64_t time_ns, std::uint64_t step_ns) {
  const auto unit = largest_unit([&](const TimeUnit& each) { return step_ns % each.ns == 0; });
  return fmt::format("{} {}", grouped(time_ns / unit.ns), unit.name);
}

std::string rounded_time(double time_ns) {
  if (time_ns == 0) return "0";
  const auto in = [&](const TimeUnit& unit) { return time_ns / static_cast<double>(unit.ns); };
  const auto unit = largest_unit([&](const TimeUnit& each) { return in(each) >= 1; });
  const int decimals = in(unit) >= 100 ? 0 : in(unit) >= 10 ? 1 : 2;
  return fmt::format("{:.{}f} {}", in(unit), decimals, unit.name);
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

std::string lay_out(const std::vector<Column>& columns, std::vector<Row> rows) {
  auto& headings = *rows.emplace(rows.begin());
  for (const auto& column : columns) headings.push_back(column.heading);

  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    std::size_t width = 0;
    for (const auto& row : rows) width = std::max(width, width_of(row[column]));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const auto& text = rows[row][column];
      lines[row] += columns[column].align == Align::left ? fmt::format("{:<{}}  ", text, width)
                                                         : fmt::format("{:>{}}  ", text, width);
    }
  }
  std::string table;
  for (const auto& line : lines) table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return table;
}

}  // namespace perdure::detail
