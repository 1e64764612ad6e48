#include "cli/trace/allocs.hpp"

#include <array>
#include <cstdio>
#include <limits>
#include <optional>

#include "cli/common/output.hpp"
#include "cli/common/progress.hpp"
#include "cli/trace/tools.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

/// Lines from another build would be wrong, and look right.
void check_build(const SourceLines& lines, const std::filesystem::path& executable,
                 const Survey& survey) {
  const auto matching = static_cast<std::size_t>(
      std::ranges::count(survey.processes, lines.build_id(), &TracedProcess::build_id));
  // A damaged trace may have lost its build id, and is still worth a report.
  const auto other = std::ranges::find_if(
      survey.processes, [](const TracedProcess& each) { return !each.build_id.empty(); });
  if (matching == 0 && other != survey.processes.end()) {
    fail(Errc::invalid_argument, "cannot take source lines from ", executable, ": its build id is ",
         lines.build_id(), ", and the trace was recorded by ", other->executable, " with build id ",
         other->build_id);
  }
  if (matching < survey.processes.size()) {
    std::fprintf(stderr,
                 "perdure: warning: no source lines for %zu of %zu traces, which do not have the "
                 "executable's build id\n",
                 survey.processes.size() - matching, survey.processes.size());
  }
  if (!lines.has_debug_info())
    std::fputs("perdure: warning: no source lines: the executable has no debug info\n", stderr);
}

}  // namespace

std::string_view AllocsView::owner_name(std::uint64_t cookie) const {
  for (const auto* names : {&survey.task_ids, &report.coroutine_names}) {
    if (const auto found = names->find(cookie); found != names->end()) return found->second;
  }
  return {};
}

SourceLine AllocsView::source_of(const CallSite& site) const {
  if (lines == nullptr || !site.is_in_executable || site.build_id != lines->build_id()) return {};
  return lines->find(site.address);
}

std::span<const FindingKind> finding_kinds() {
  using enum AllocationFault;
  static constexpr std::array<FindingKind, 10> kinds{{
      {leak, "leak", "Leaks: outlived their owner, and were not freed"},
      {double_free, "double_free", "Double frees"},
      {free_after_end, "free_after_end",
       "Frees after the owner's end, which only escaped blocks allow"},
      {free_after_invalidate, "free_after_invalidate", "Frees after a reset or an eviction"},
      {escaped, "escaped", "Escaped blocks: still allocated when their coroutine left"},
      {failed, "failed", "Failed allocations"},
      {live_at_close, "live_at_close", "Still live when the trace was closed"},
      {unknown_free, "unknown_free", "Frees of blocks whose allocation is not in the trace"},
      {missing_free, "missing_free",
       "Blocks whose free is not in the trace: given out again, or older than a gap"},
      {impossible_size, "impossible_size", "Sizes beyond any address space, left out"},
  }};
  return kinds;
}

std::span<const AllocationsReport::FaultRow> findings_of(const AllocationsReport& report,
                                                         AllocationFault fault) {
  const auto first =
      std::ranges::lower_bound(report.faults, fault, {}, &AllocationsReport::FaultRow::fault);
  return {first,
          std::ranges::upper_bound(report.faults, fault, {}, &AllocationsReport::FaultRow::fault)};
}

std::string allocator_name(const AllocatorId& allocator) {
  if (allocator.is_coroutine_heaps) return "coroutine heaps";
  return printable(concat(allocator.label, ' ', allocator.producer_id));
}

std::string address_text(const CallSite& site) {
  return concat(site.is_in_executable ? "executable+" : "", Hex{site.address});
}

void TraceAllocsCommand::run() const {
  std::optional<SourceLines> lines;
  if (executable) lines.emplace(*executable);
  ProgressLine progress{"Reading"};
  const replay::TraceSet traces{selection.folder, progress.callback()};
  const replay::ReadOptions options = selection.read_options(traces, progress.callback());
  const Survey survey = survey_of(traces, progress.callback());
  progress.clear();
  if (executable && lines) check_build(*lines, *executable, survey);
  const AllocationsReport report = analyse_allocations(traces, survey, options);
  progress.clear();

  constexpr std::size_t default_rows = 10;
  const AllocsView view{
      traces, survey, report, lines ? &*lines : nullptr,
      top.value_or(json ? std::numeric_limits<std::size_t>::max() : default_rows)};
  print(json ? allocs_json(view) : allocs_text(view));
  if (report.flaws.damage) throw Error{*report.flaws.damage};
}

}  // namespace perdure::detail
