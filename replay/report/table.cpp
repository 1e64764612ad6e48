#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "replay/report/report.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_entity_rows = 20;
constexpr std::size_t max_cell_rows = 30;
constexpr std::size_t max_bars = 50;
constexpr std::size_t max_name_width = 40;

/// Keeps the most loaded of what it is offered: by total latency, then events, then the earliest.
class MostLoaded {
 public:
  struct Entry {
    std::size_t index;
    Sums sums;
  };

  explicit MostLoaded(std::size_t capacity) : capacity_(capacity) {}

  /// Ignores sums of no events.
  void offer(std::size_t index, const Sums& sums) {
    if (sums.events == 0) return;
    ++n_offered_;
    if (entries_.size() == capacity_) {
      if (!heavier({index, sums}, entries_.back())) return;
      entries_.pop_back();
    }
    const Entry entry{index, sums};
    entries_.insert(std::ranges::upper_bound(entries_, entry, heavier), entry);
  }

  /// The most loaded first.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

  /// A line that says what was left out, if anything was.
  [[nodiscard]] std::string omissions(std::string_view things) const {
    if (n_offered_ == entries_.size()) return {};
    return fmt::format(
        "Shown: the {} with the most total latency, of {} {} with events. --csv has them all.\n",
        entries_.size(), grouped(n_offered_), things);
  }

 private:
  static bool heavier(const Entry& a, const Entry& b) {
    return std::tie(a.sums.latency_us, a.sums.events) > std::tie(b.sums.latency_us, b.sums.events);
  }

  std::size_t capacity_;
  std::size_t n_offered_ = 0;
  std::vector<Entry> entries_;
};

std::string label_of(const Report& report, std::uint32_t entity) {
  if (entity >= report.source.entity_names.size()) return std::to_string(entity);
  auto name = printable(report.name_of(entity));
  // The id tells apart names that are empty, or that differ only in what is cut off.
  if (name.empty()) return fmt::format("(entity {})", entity);
  if (width_of(name) <= max_name_width) return name;
  return fmt::format("{:.{}}... (entity {})", name, max_name_width / 2, entity);
}

/// Bars for the events in each few windows, scaled to the highest. A blank is no events.
std::string activity(std::span<const FeatureCell> cells) {
  static constexpr std::array bars{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto per_bar = (cells.size() + max_bars - 1) / max_bars;
  std::vector<std::uint64_t> counts((cells.size() + per_bar - 1) / per_bar);
  for (const auto& cell : cells) counts[cell.window_idx / per_bar] += cell.event_count;
  const auto highest = std::ranges::max(counts);
  std::string text;
  for (const auto count : counts)
    text += bars.at((count * (bars.size() - 1) + highest - 1) / highest);
  return text;
}

void append_sum_headings(std::vector<Column>& columns) {
  for (const auto* heading : {"Events", "Errors", "Mean latency", "Total latency"}) {
    columns.push_back({heading, Align::right});
  }
}

void append_sums(Row& row, const Sums& sums) {
  const auto total_ns = static_cast<double>(sums.latency_us) * 1000;
  row.insert(row.end(),
             {grouped(sums.events), grouped(sums.errors),
              rounded_time(total_ns / static_cast<double>(sums.events)), rounded_time(total_ns)});
}

std::string entity_table(const Report& report) {
  MostLoaded entities{max_entity_rows};
  for (std::uint32_t entity = 0; entity < report.features.grid.n_entities; ++entity) {
    entities.offer(entity, sum_of(report.cells_of(entity)));
  }
  std::vector<Column> columns{{"Entity", Align::left}};
  append_sum_headings(columns);
  columns.push_back({"Events over time", Align::left});
  std::vector<Row> rows;
  for (const auto& [entity, sums] : entities.entries()) {
    auto& row = rows.emplace_back(Row{label_of(report, entity)});
    append_sums(row, sums);
    row.push_back(activity(report.cells_of(entity)));
  }
  return lay_out(columns, rows) + entities.omissions("entities");
}

std::string cell_table(const Report& report) {
  const auto& cells = report.features.cells;
  MostLoaded loaded{max_cell_rows};
  for (std::size_t index = 0; index < cells.size(); ++index) {
    loaded.offer(index, sum_of({&cells[index], 1}));
  }
  auto shown = loaded.entries();
  std::ranges::sort(shown, {}, [&](const MostLoaded::Entry& entry) {
    return std::pair{cells[entry.index].window_idx, entry.index};
  });

  std::vector<Column> columns{
      {"Window", Align::right}, {"Start", Align::right}, {"Entity", Align::left}};
  append_sum_headings(columns);
  std::vector<Row> rows;
  for (const auto& [index, sums] : shown) {
    const auto& cell = cells[index];
    // A window that has an event starts within 64-bit time.
    const auto size_ns = report.features.grid.window_size_ns;
    auto& row = rows.emplace_back(Row{std::to_string(cell.window_idx),
                                      exact_time(cell.window_idx * size_ns, size_ns),
                                      label_of(report, cell.entity_id)});
    append_sums(row, sums);
  }
  return lay_out(columns, rows) + loaded.omissions("cells");
}

}  // namespace

std::string to_table(const Report& report) {
  if (report.features.events_kept == 0) return to_summary(report) + "\nNo event is in the grid.\n";
  return fmt::format("{}\n{}\n{}", to_summary(report), entity_table(report), cell_table(report));
}

}  // namespace perdure::detail
