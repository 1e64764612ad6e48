#pragma once

// `perdure trace info` and `perdure trace print`.

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::detail {

/// A moment in a folder of traces.
struct TraceTime {
  enum class Base : std::uint8_t { epoch, after_begin, before_end };

  Base base = Base::epoch;
  std::uint64_t ns = 0;

  /// From an ISO 8601 time, a duration after the traces begin (`90s` or `+90s`), or one before they
  /// end (`-5m`). Throws `Errc::invalid_argument`.
  static TraceTime parse(std::string_view text);

  [[nodiscard]] std::uint64_t unix_ns(const replay::TraceSet& traces) const;
};

/// Which events of which traces a command is about.
struct TraceSelection {
  std::filesystem::path folder;
  std::optional<TraceTime> from;
  std::optional<TraceTime> to;
  /// Names or patterns. If there are none, all events.
  std::vector<std::string> events;
  std::optional<std::string> task;

  /// They defer damage. Throws `Errc::invalid_argument` for an unknown event, or times in the wrong
  /// order.
  [[nodiscard]] replay::ReadOptions read_options(const replay::TraceSet& traces,
                                                 replay::ProgressCallback progress) const;
};

struct TraceInfoCommand {
  TraceSelection selection;
  bool json = false;

  void run() const;
};

struct TracePrintCommand {
  TraceSelection selection;
  bool json = false;

  void run() const;
};

}  // namespace perdure::detail
