#pragma once

// The two forms of the report of `perdure trace allocs`.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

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
  /// The most rows of each table, and of each kind of finding.
  std::size_t top;

  /// The id of a task or the name of a coroutine, or empty.
  [[nodiscard]] std::string_view owner_name(std::uint64_t cookie) const;
  [[nodiscard]] SourceLine source_of(const CallSite& site) const;

  template <class Row>
  [[nodiscard]] std::span<const Row> top_of(std::span<const Row> rows) const {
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
