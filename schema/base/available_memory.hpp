#pragma once

// All inline, because gpu/ links nothing of this folder.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>

namespace perdure::detail {

/// The rest of the first line of `file` that starts with `prefix`, or nothing.
inline std::string after_prefix(const std::filesystem::path& file, std::string_view prefix) {
  std::ifstream in{file};
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with(prefix)) return line.substr(prefix.size());
  }
  return {};
}

/// The number that `text` starts with, times `unit`. Anything else, such as "max", sets no limit.
inline std::uint64_t limit_in(const std::string& text, std::uint64_t unit) {
  char* end = nullptr;
  const auto number = std::strtoull(text.c_str(), &end, 10);
  return end == text.c_str() ? std::numeric_limits<std::uint64_t>::max() : number * unit;
}

/// What the kernel can give without swapping, within the limits of this process's control group
/// and those above it.
inline std::uint64_t available_memory_bytes() {
  const std::filesystem::path own = after_prefix("/proc/self/cgroup", "0::/");
  const std::filesystem::path root = "/sys/fs/cgroup";
  auto limit = limit_in(after_prefix("/proc/meminfo", "MemAvailable:"), 1024);
  for (auto group = own.relative_path();; group = group.parent_path()) {
    limit = std::min(limit, limit_in(after_prefix(root / group / "memory.max", ""), 1));
    if (group.empty()) return limit;
  }
}

}  // namespace perdure::detail
