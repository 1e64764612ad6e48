#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace perdure::detail {

/// What is not set has its default in `inspect::BacktraceOptions`.
struct InspectCommand {
  std::filesystem::path file;
  std::optional<std::string> path;
  std::optional<std::uint64_t> elements;
  std::optional<std::uint64_t> characters;
  std::optional<std::uint64_t> depth;
  std::optional<std::uint64_t> frames;
  std::optional<std::uint64_t> frame;
  bool unfold = false;
  bool json = false;

  void run() const;
};

}  // namespace perdure::detail
