#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "replay/report/report.hpp"
#include "replay/text/buffered_text.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

constexpr std::string_view page_text =
#include "page_text.inc"
    ;
constexpr std::string_view report_marker = "REPORT_JSON";

/// Of cells with events. It is four times 256 entities by 4,096 windows.
constexpr std::uint64_t max_page_cells = 4 << 20;

/// JSON that cannot end the script element around it, nor open a comment in it.
std::string script_json(const nlohmann::json& value) {
  std::string text;
  for (const char letter : value.dump())
    text += letter == '<' ? "\\u003c" : std::string_view{&letter, 1};
  return text;
}

std::vector<std::string> warnings_of(const Report& report) {
  std::vector<std::string> warnings;
  if (const auto dropped = report.features.events_dropped.total(); dropped > 0) {
    warnings.push_back(fmt::format("Outside the grid, and not shown: {} of {} events",
                                   grouped(dropped), grouped(report.n_events())));
  }
  for (const auto& loss : report.source.losses) {
    if (loss.count > 0) warnings.push_back(grouped(loss.count) + ' ' + loss.meaning);
  }
  if (const auto& damage = report.source.damage)
    warnings.push_back("Parts are damaged, and are not counted: " + printable(damage->what()));
  return warnings;
}

/// Times are strings, since they do not fit JavaScript's numbers.
nlohmann::json page_facts(const Report& report, std::string_view input) {
  const auto& grid = report.features.grid;
  return {{"input", printable(input)},
          {"event_kind", printable(report.source.event_kind)},
          {"origin_ns", std::to_string(report.source.origin_ns)},
          {"window_size_ns", std::to_string(grid.window_size_ns)},
          {"n_windows", grid.n_windows},
          {"n_entities", grid.n_entities},
          {"warnings", warnings_of(report)},
          {"summary", to_summary(report)}};
}

/// Four numbers for each cell with events: the windows since the last, and its three sums.
void write_entities(const Report& report, BufferedText& out) {
  std::string_view comma;
  for (std::uint32_t entity = 0; entity < report.features.grid.n_entities; ++entity) {
    const auto cells = report.cells_of(entity);
    if (std::ranges::none_of(cells, &FeatureCell::event_count)) continue;
    const auto name = printable(report.name_of(entity));
    out.print(R"({}{{"name":{},"cells":[)", std::exchange(comma, ",\n"),
              script_json(name.empty() ? fmt::format("entity {}", entity) : name));
    std::uint32_t last_window = 0;
    for (std::string_view separator; const auto& cell : cells) {
      if (cell.event_count == 0) continue;
      out.print("{}{},{},{},{}", std::exchange(separator, ","), cell.window_idx - last_window,
                cell.event_count, cell.error_count, cell.sum_latency_us);
      last_window = cell.window_idx;
    }
    out.print("]}}");
  }
}

}  // namespace

void write_html(const Report& report, std::string_view input,
                const std::function<void(std::string_view)>& write) {
  const std::uint64_t used =
      std::ranges::count_if(report.features.cells, &FeatureCell::event_count);
  if (used > max_page_cells) {
    fail(Errc::limit_exceeded, grouped(used), " cells have events, and a page holds ",
         grouped(max_page_cells), "; use longer windows or fewer entities");
  }
  const auto marker = page_text.find(report_marker);
  BufferedText out{write};
  out.print(R"({}{{"facts":{},"entities":[)", page_text.substr(0, marker),
            script_json(page_facts(report, input)));
  write_entities(report, out);
  out.print("]}}{}", page_text.substr(marker + report_marker.size()));
  out.flush();
}

}  // namespace perdure::detail
