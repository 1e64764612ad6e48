#pragma once

// The commands of `perdure tasks`, as their arguments have been parsed.

#include <perdure/task_info.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "runtime/store/records.hpp"

namespace perdure::detail::tasks {

struct Command {
  /// A file, or what libpq takes. It may hold a password.
  std::string store;
  bool json = false;
};

/// A payload on the command line or in a file, where `-` is standard input. With neither, `null`.
struct PayloadSource {
  std::optional<std::string> text;
  std::optional<std::filesystem::path> file;
};

struct ListCommand : Command {
  TaskFilter filter;
  /// Whether to go on past `filter.limit`.
  bool all = false;

  void run() const;
};

struct ShowCommand : Command {
  std::string id;
  /// The first entry of the history to show; by default, as many from the end as fit.
  std::optional<std::uint64_t> from;
  std::uint64_t entries = 20;
  bool full = false;

  void run() const;
};

struct SubmitCommand : Command {
  std::string name;
  std::string id;
  PayloadSource input;
  SubmitOptions options;
  bool allow_unknown_name = false;
  bool wait = false;
  std::optional<Duration> timeout;

  void run() const;
};

struct SignalCommand : Command {
  std::string id;
  std::string name;
  PayloadSource payload;
  std::string idempotency_key;

  void run() const;
};

/// Cancel, pause, resume and retry.
struct ControlCommand : Command {
  Control control;
  /// If not empty, this queue is paused or resumed, and no task.
  std::string queue;

  void run() const;
};

struct ExportCommand : Command {
  /// If empty, every task that `filter` matches is written into the folder `output`.
  std::string id;
  TaskFilter filter;
  /// `-` is standard output.
  std::filesystem::path output = "-";
  bool snapshot = false;

  void run() const;
};

struct PruneCommand : Command {
  TimePoint before;
  TaskFilter filter;
  bool dry_run = false;

  void run() const;
};

struct Rate {
  std::uint32_t starts = 0;
  Duration per = std::chrono::seconds{1};
};

struct QueuesCommand : Command {
  /// Empty for all.
  std::string queue;
  // The limits to change.
  std::optional<std::uint32_t> concurrency;
  std::optional<std::uint32_t> concurrency_per_worker;
  std::optional<std::uint32_t> concurrency_per_key;
  std::optional<Rate> rate;

  void run() const;
};

struct BuildsCommand : Command {
  void run() const;
};

}  // namespace perdure::detail::tasks
