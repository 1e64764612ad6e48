#pragma once

#include <filesystem>

#include "replay/replay.hpp"

namespace perdure::detail {

struct ReplayCommand {
  ReplayOptions options;
  /// Empty for none.
  std::filesystem::path csv;
  /// Empty for none.
  std::filesystem::path html;
  bool json = false;

  [[nodiscard]] bool csv_is_stdout() const { return csv == "-" || csv == "/dev/stdout"; }

  void run() const;
};

}  // namespace perdure::detail
