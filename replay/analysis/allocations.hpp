#pragma once

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "replay/analysis/reading.hpp"
#include "replay/analysis/survey.hpp"
#include "replay/analysis/usage.hpp"

namespace perdure::detail {

/// A return address, in a form that is the same for every process of a build.
struct CallSite {
  std::string build_id;
  /// From the start of the executable if `is_in_executable`. Otherwise as recorded; 0 is unknown.
  std::uint64_t address = 0;
  bool is_in_executable = false;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that `<=>` is compared with.
  friend auto operator<=>(const CallSite&, const CallSite&) = default;
};

/// "Live" is at the end of a process's trace, or of the times that were asked for. Where a row
/// covers several processes, counts are added, and live and peak are the most in any one of them.
struct AllocationsReport {
  struct AllocatorRow {
    const replay::Trace* trace;
    AllocatorId allocator;
    MemoryUse usage;
  };
  struct OwnerRow {
    const replay::Trace* trace;
    AllocatorId allocator;
    std::uint64_t cookie;
    MemoryUse usage;
    std::map<std::uint64_t, MemoryUse> generations;
  };
  struct SiteRow {
    AllocatorId allocator;
    CallSite site;
    MemoryUse usage;
  };
  struct FaultRow {
    AllocationFault fault;
    AllocatorId allocator;
    CallSite allocated_at, freed_at;
    FaultCount count;
  };

  std::uint64_t spans = 0;
  /// Each has the highest peak first.
  std::vector<AllocatorRow> allocators;
  std::vector<OwnerRow> owners;
  std::vector<SiteRow> sites;
  /// By kind, and then the most bytes first.
  std::vector<FaultRow> faults;
  /// By cookie.
  std::unordered_map<std::uint64_t, std::string> coroutine_names;
  Flaws flaws;
};

/// Throws `Errc::invalid_argument` if the traces have no event type that tells of allocations.
AllocationsReport analyse_allocations(const replay::TraceSet& traces, const Survey& survey,
                                      replay::ReadOptions options);

}  // namespace perdure::detail
