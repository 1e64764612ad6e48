#include <fmt/core.h>

#include <utility>

#include "cli/common/human_time.hpp"
#include "cli/trace/allocs.hpp"
#include "cli/trace/output.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/printable.hpp"

namespace perdure::detail {
namespace {

/// The columns `before`, those of a `MemoryUse`, and then `after`.
std::vector<Column> usage_columns(std::vector<Column> before, const char* after) {
  for (const char* heading : {"Live bytes", "Blocks", "Peak bytes", "Allocations"})
    before.push_back({heading, Align::right});
  before.push_back({after, Align::left});
  return before;
}

Row usage_row(Row before, const MemoryUse& usage, std::string after) {
  for (const auto number :
       {usage.live_bytes, usage.live_blocks, usage.peak_bytes, usage.allocations})
    before.push_back(grouped(number));
  before.push_back(std::move(after));
  return before;
}

Row timed_row(Row before, const MemoryUse& usage) {
  return usage_row(std::move(before), usage, format_time(usage.peak_ns, 3));
}

std::string pid_text(const AllocsView& view, const replay::Trace& trace) {
  return std::to_string(view.survey.processes[trace.index].pid);
}

std::string owner_text(const AllocsView& view, std::uint64_t cookie) {
  if (cookie == 0) return "no owner";
  std::string name = cell_text(view.owner_name(cookie));
  if (view.survey.task_ids.contains(cookie)) return name;
  return fmt::format("{}{}{:#x}", name, name.empty() ? "" : " ", cookie);
}

std::string site_text(const AllocsView& view, const CallSite& site) {
  if (site.address == 0) return "an unknown site";
  const SourceLine source = view.source_of(site);
  if (source.function.empty()) return address_text(site);
  const std::string file = std::filesystem::path{source.file}.filename();
  return fmt::format(
      "{} ({})", cell_text(source.function, 80),
      source.line == 0 ? address_text(site) : fmt::format("{}:{}", printable(file), source.line));
}

std::string allocator_table(const AllocsView& view) {
  std::vector<Row> rows;
  for (const auto* row : view.largest(view.report.allocators))
    rows.push_back(
        timed_row({allocator_name(row->allocator), pid_text(view, *row->trace)}, row->usage));
  return lay_out(usage_columns({{"Allocator", Align::left}, {"Process", Align::right}}, "Peak at"),
                 rows) +
         left_out_line(rows.size(), view.report.allocators.size(),
                       "allocators, by peak and by live bytes");
}

/// A long-lived task has a great many.
std::vector<std::pair<std::uint64_t, MemoryUse>> largest_generations(
    const std::map<std::uint64_t, MemoryUse>& generations, std::size_t count) {
  std::vector<std::pair<std::uint64_t, MemoryUse>> rows(std::min(count, generations.size()));
  std::partial_sort_copy(
      generations.begin(), generations.end(), rows.begin(), rows.end(),
      [](const auto& a, const auto& b) {
        return std::pair{b.second.peak_bytes, a.first} < std::pair{a.second.peak_bytes, b.first};
      });
  return rows;
}

std::string owner_table(const AllocsView& view) {
  const auto owners = view.largest(view.report.owners);
  std::vector<Row> rows;
  for (const auto* owner : owners) {
    const auto& [trace, allocator, cookie, total, generations] = *owner;
    const std::size_t count = generations.size();
    rows.push_back(timed_row(
        {owner_text(view, cookie), allocator_name(allocator), pid_text(view, *trace),
         count == 1 ? std::to_string(generations.begin()->first) : "all " + grouped(count)},
        total));
    if (count == 1) continue;
    for (const auto& [generation, usage] : largest_generations(generations, view.top / 3 + 1))
      rows.push_back(timed_row({"", "", "", std::to_string(generation)}, usage));
  }
  return lay_out(usage_columns({{"Owner", Align::left},
                                {"Allocator", Align::left},
                                {"Process", Align::right},
                                {"Generation", Align::right}},
                               "Peak at"),
                 std::move(rows)) +
         left_out_line(owners.size(), view.report.owners.size(),
                       "owners, by peak and by live bytes");
}

std::string site_table(const AllocsView& view) {
  std::vector<Row> rows;
  for (const auto* row : view.largest(view.report.sites))
    rows.push_back(
        usage_row({allocator_name(row->allocator)}, row->usage, site_text(view, row->site)));
  return lay_out(usage_columns({{"Allocator", Align::left}}, "Call site"), rows) +
         left_out_line(rows.size(), view.report.sites.size(),
                       "call sites, by peak and by live bytes");
}

std::string finding_text(const AllocsView& view, const AllocationsReport::FaultRow& row) {
  const FaultCount& count = row.count;
  std::string text = fmt::format("  {}{}, in {}\n", counted(count.blocks, "block"),
                                 count.bytes == 0 ? "" : ", " + grouped(count.bytes) + " bytes",
                                 allocator_name(row.allocator));
  if (row.allocated_at.address != 0)
    text += "    allocated at " + site_text(view, row.allocated_at) + '\n';
  if (row.freed_at.address != 0) text += "    freed at " + site_text(view, row.freed_at) + '\n';
  return text + fmt::format("    first {}: {:#x} of {}\n", format_time(count.unix_ns, 6),
                            count.address, owner_text(view, count.owner_cookie));
}

std::string findings_text(const AllocsView& view) {
  std::string text;
  for (const FindingKind& kind : finding_kinds()) {
    const auto rows = findings_of(view.report, kind.fault);
    if (rows.empty()) continue;
    text += fmt::format("\n{}\n", kind.heading);
    for (const auto& row : view.top_of(rows)) text += finding_text(view, row);
    text += left_out_line(view.top_of(rows).size(), rows.size(), "places, by bytes");
  }
  return text;
}

}  // namespace

std::string allocs_text(const AllocsView& view) {
  const AllocationsReport& report = view.report;
  auto warnings = warnings_about(view.traces, report.flaws);
  if (!warnings.empty() && !report.faults.empty())
    warnings.emplace_back("a finding may only be the gap that a missing event leaves");
  if (report.spans == 0)
    warnings.emplace_back("there are no allocation spans; record with `.allocations = true`");

  std::string text = fmt::format("Spans    {}\n{}", grouped(report.spans), warning_lines(warnings));
  if (!report.allocators.empty())
    text += fmt::format("\n{}\n{}\n{}", allocator_table(view), owner_table(view), site_table(view));
  if (report.spans > 0 && report.faults.empty()) text += "\nNo leaks, escapes or bad frees.\n";
  return text + findings_text(view);
}

}  // namespace perdure::detail
