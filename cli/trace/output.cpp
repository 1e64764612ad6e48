#include "cli/trace/output.hpp"

#include <fmt/core.h>

#include <cmath>

#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {

TraceJson field_json(const replay::Value& value) {
  using enum replay::Type::Kind;
  const replay::Type& type = value.type();
  if (!value.label().empty()) return value.label();
  if (type.is_integral() && type.is_signed) return value.as_int();
  if (type.is_integral()) return value.as_uint();
  if (type.kind == real && std::isfinite(value.as_double())) return value.as_double();
  if (type.kind == real || type.kind == string) return value.text();

  const bool is_list = type.kind == array || type.kind == sequence;
  auto parts = is_list ? TraceJson::array() : TraceJson::object();
  for (const replay::Value& part : value.parts()) {
    (is_list ? parts.emplace_back() : parts[part.type().name]) = field_json(part);
  }
  return parts;
}

std::vector<std::string> warnings_about(const replay::TraceSet& traces, const Flaws& flaws) {
  std::vector<std::string> warnings;
  if (traces.losses().any()) warnings.push_back(traces.losses().text());
  if (flaws.negative_durations > 0)
    warnings.push_back("negative durations, left out: " + grouped(flaws.negative_durations));
  if (flaws.oversized_durations > 0)
    warnings.push_back("impossibly long durations, left out: " +
                       grouped(flaws.oversized_durations));
  if (flaws.damage) warnings.emplace_back("parts are damaged, and are not counted");
  return warnings;
}

std::string warning_lines(const std::vector<std::string>& warnings) {
  std::string lines;
  for (const std::string& warning : warnings) lines += "Warning  " + printable(warning) + '\n';
  return lines;
}

TraceJson flaws_json(const replay::TraceSet& traces, const Flaws& flaws) {
  TraceJson json;
  TraceJson& losses = json["losses"];
  losses["discarded_by_recorder"] = traces.losses().events_discarded;
  losses["packets_missing"] = traces.losses().packets_missing;
  losses["latency_negative"] = flaws.negative_durations;
  losses["latency_too_large"] = flaws.oversized_durations;
  json["damage"] = flaws.damage ? TraceJson(flaws.damage->what()) : TraceJson();
  return json;
}

std::string cell_text(std::string_view text, std::size_t width) {
  std::string shown = printable(text);
  return width_of(shown) <= width ? shown : fmt::format("{:.{}}...", shown, width - 3);
}

std::string left_out_line(std::size_t shown, std::size_t count, std::string_view things) {
  if (shown >= count) return {};
  return fmt::format("Shown: {} of {} {}. --top N or --json shows more.\n", grouped(shown),
                     grouped(count), things);
}

}  // namespace perdure::detail
