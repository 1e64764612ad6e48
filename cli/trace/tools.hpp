#pragma once

// `perdure trace steps`, `allocs` and `export`. Each shows all that it could read, and only then
// throws for damage.

#include <cstddef>
#include <filesystem>
#include <optional>

#include "cli/trace/command.hpp"

namespace perdure::detail {

struct TraceStepsCommand {
  /// With a task, the command shows its timeline.
  TraceSelection selection;
  std::optional<std::size_t> top;
  bool json = false;

  void run() const;

 private:
  void show_totals() const;
  void show_timeline() const;
};

struct TraceAllocsCommand {
  TraceSelection selection;
  std::optional<std::filesystem::path> executable;
  std::optional<std::size_t> top;
  bool json = false;

  void run() const;
};

struct TraceExportCommand {
  TraceSelection selection;
  /// `-` is standard output.
  std::filesystem::path output = "-";

  void run() const;
};

}  // namespace perdure::detail
