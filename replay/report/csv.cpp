#include "replay/report/report.hpp"
#include "replay/text/buffered_text.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {
namespace {

/// A quoted field that a spreadsheet shows as text, and never evaluates.
std::string text_field(std::string_view name) {
  const auto text = printable(name);
  const auto first = text.find_first_not_of(' ');
  const bool formula = first != std::string::npos && first == text.find_first_of("=+-@");
  std::string field = formula ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

}  // namespace

void write_csv(const Report& report, const std::function<void(std::string_view)>& write) {
  const bool named = !report.source.entity_names.empty();
  BufferedText out{write};
  out.print("window_idx,entity_id,event_count,error_count,sum_latency_us{}\n",
            named ? ",entity_name,window_start_ns" : "");
  for (std::uint32_t entity = 0; entity < report.features.grid.n_entities; ++entity) {
    const auto name = text_field(report.name_of(entity));
    for (const auto& cell : report.cells_of(entity)) {
      out.print("{},{},{},{},{}", cell.window_idx, cell.entity_id, cell.event_count,
                cell.error_count, cell.sum_latency_us);
      if (named) {
        // An empty window may start after the end of 64-bit time.
        const auto offset_ns = Uint128{cell.window_idx} * report.features.grid.window_size_ns;
        out.print(",{},{}", name, report.source.origin_ns + offset_ns);
      }
      out.print("\n");
    }
  }
  out.flush();
}

}  // namespace perdure::detail
