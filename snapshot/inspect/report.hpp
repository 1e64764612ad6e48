#pragma once

#include <perdure/snapshot.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "snapshot/inspect/backtrace.hpp"
#include "snapshot/inspect/summary.hpp"
#include "snapshot/model/description.hpp"

namespace perdure::detail::inspect {

struct Usage {
  std::uint64_t blocks = 0;
  std::uint64_t bytes = 0;

  void operator+=(Usage more) {
    blocks += more.blocks;
    bytes += more.bytes;
  }
};

/// The rows that the limit on elements allows, and the sum of the rest.
template <class Key>
struct UsageTable {
  std::vector<std::pair<Key, Usage>> rows;
  std::uint64_t other_rows = 0;
  Usage others;
};

struct ShownExternal {
  std::uint64_t id = 0;
  /// Its type, and what its serializer made of it.
  Shown data;
};

/// All that `perdure inspect` says of a snapshot. The texts in the first three members are as the
/// file has them, and the rest are safe to print.
struct SnapshotReport {
  StateSummary summary;
  SnapshotInfo info;
  Signature signature;
  std::uint64_t heap_limit = 0;
  bool has_debug_info = false;

  std::vector<ShownFrame> frames;
  std::vector<ShownVariable> body;
  std::vector<ShownExternal> externals;
  std::uint64_t other_externals = 0;
  /// Largest first.
  UsageTable<std::string> by_type;
  /// Latest first.
  UsageTable<std::uint64_t> by_generation;
};

/// Throws `Errc::corrupt`, or `invalid_argument` if there is no `options.frame`.
SnapshotReport report_on(SnapshotView& view, const BacktraceOptions& options);

}  // namespace perdure::detail::inspect
