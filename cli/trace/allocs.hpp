#pragma once

// The two forms of the report of `perdure trace allocs`.

#include <algorithm>
#include <cstddef>
#include <queue>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "replay/analysis/allocations.hpp"
#include "replay/analysis/source_lines.hpp"

namespace perdure::detail {

/// A report, and what gives names to its numbers.
struct AllocsView {
  const replay::TraceSet& traces;
  const Survey& survey;
  const AllocationsReport& report;
  /// Null without an executable.
  SourceLines* lines;
  /// How many of the largest rows are shown, by each measure.
  std::size_t top;

  /// The id of a task or the name of a coroutine, or empty.
  [[nodiscard]] std::string_view owner_name(std::uint64_t cookie) const;
  [[nodiscard]] SourceLine source_of(const CallSite& site) const;

  /// Of rows in the order of their peaks: the first `top`, and the `top` with the most live bytes.
  template <class Row>
  [[nodiscard]] std::vector<const Row*> largest(const std::vector<Row>& rows) const {
    // The least of those chosen so far is on top; of equal ones, the last.
    std::priority_queue<std::pair<std::uint64_t, std::size_t>> most_live;
    std::vector<bool> shown(rows.size());
    for (std::size_t index = 0; index < rows.size(); ++index) {
      shown[index] = index < top;
      if (rows[index].usage.live_bytes > 0) most_live.emplace(~rows[index].usage.live_bytes, index);
      if (most_live.size() > top) most_live.pop();
    }
    for (; !most_live.empty(); most_live.pop()) shown[most_live.top().second] = true;
    std::vector<const Row*> chosen;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (shown[index]) chosen.push_back(&rows[index]);
    }
    return chosen;
  }

  [[nodiscard]] std::span<const AllocationsReport::FaultRow> top_of(
      std::span<const AllocationsReport::FaultRow> rows) const {
    return rows.first(std::min(top, rows.size()));
  }
};

struct FindingKind {
  AllocationFault fault;
  const char* key;
  const char* heading;
};

/// In the order that reports have them.
std::span<const FindingKind> finding_kinds();

std::span<const AllocationsReport::FaultRow> findings_of(const AllocationsReport& report,
                                                         AllocationFault fault);

/// Such as `coroutine heaps` or `arena 2`.
std::string allocator_name(const AllocatorId& allocator);

/// Such as `executable+0x1a2b`, or the bare address of code elsewhere.
std::string address_text(const CallSite& site);

std::string allocs_text(const AllocsView& view);
std::string allocs_json(const AllocsView& view);

}  // namespace perdure::detail
