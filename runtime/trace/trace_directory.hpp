#pragma once

// The names and files of a trace's directory.

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "schema/trace_packet.hpp"

namespace perdure::detail {

class DiskCap;
class Prefaulter;

/// Every segment is created with a multiple of this size.
inline constexpr std::size_t min_segment_bytes = 16 * 1024;

/// Where a trace's files go. All that it refers to outlives their writers.
struct TraceDirectory {
  int descriptor = -1;
  TraceId id{};
  /// Null if the trace may grow without limit.
  DiskCap* cap = nullptr;
  /// Null if the writers get no help.
  Prefaulter* prefaulter = nullptr;
};

/// A version 4 UUID.
TraceId new_trace_id();

/// Names sort by start time, as in 20250131T093000Z-4021-8f14e45f. It, and any part of `folder`
/// that is missing, is made for this user alone.
std::filesystem::path create_trace_directory(const std::filesystem::path& folder,
                                             const TraceId& id);

/// Whether a recorder gives this name to a trace's directory, or to a file in one.
bool is_trace_directory_name(const std::string& name);
bool is_trace_file_name(const std::string& name);

class SegmentName {
 public:
  SegmentName(std::uint64_t tracefile, std::uint64_t segment) noexcept;

  /// Readers ignore a name that begins with a dot.
  [[nodiscard]] const char* hidden() const noexcept { return text_.data(); }
  [[nodiscard]] const char* visible() const noexcept { return text_.data() + 1; }

 private:
  std::array<char, 64> text_{};
};

/// Creates a private file with all its blocks, so that a full disk shows here and not in a later
/// write, and counts it against the cap. Returns its descriptor, or -1 with `errno` set and no file
/// left.
int create_trace_file(const TraceDirectory& directory, const char* name,
                      std::size_t bytes) noexcept;

/// Undoes `create_trace_file`, and leaves `errno` alone.
void remove_trace_file(const TraceDirectory& directory, const char* name,
                       std::size_t bytes) noexcept;

/// Readers see the old metadata, which took `old_bytes`, or the new, never a part. On failure it
/// returns false with `errno` set.
bool replace_metadata(const TraceDirectory& directory, std::string_view text,
                      std::size_t old_bytes) noexcept;

}  // namespace perdure::detail
