#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/durability/disk.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

/// Takes a program through each fault of the disk under one folder.
class FaultSweep {
 public:
  using Words = std::vector<std::string>;
  /// Judges what a power cut has left in the folder. `said` is what the program had written to
  /// standard output by then, with the line "succeeded" or "failed" for each exit.
  using Judge = std::function<void(const std::string& said)>;

  /// A path in the folder, such as "/a/b".
  [[nodiscard]] std::string path(const std::string& inside) const { return folder_ + inside; }

  /// Runs `command` on the files `before`: undisturbed, with each write, resize, sync and rename
  /// failing in turn, and killed at each sync. A run that fails is followed by an undisturbed one.
  /// `judge` gets what power cuts during those runs would leave. With a `stride`, only one call in
  /// that many fails.
  void sweep(const Files& before, const Words& command, const Judge& judge, int stride = 1) const;

  /// Runs a program on the folder, without the time that syncs take.
  [[nodiscard]] Outcome run_unsynced(const Words& command) const;

 private:
  [[nodiscard]] Outcome run_watched(const Words& command, const std::string& log,
                                    const std::string& fault) const;
  /// Returns false if the run ended before the fault, which is a setting of watcher.cpp or empty.
  [[nodiscard]] bool try_fault(const Files& before, const Words& command, const Judge& judge,
                               const std::string& fault) const;

  TempDir scratch_;
  std::string folder_ = canonical(scratch_.path()) / "disk";
};

}  // namespace perdure::test
