#pragma once

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace perdure::detail {

/// Picks one task's events: those that name it, and those that only have its owner cookie.
class TaskEventFilter {
 public:
  /// Reads the traces for the task's cookies. Throws `Errc::invalid_argument` if no event names it.
  TaskEventFilter(const replay::TraceSet& traces, std::string task,
                  const replay::ProgressCallback& progress);

  [[nodiscard]] bool accepts(const replay::Event& event) const;

 private:
  struct Fields {
    std::optional<replay::Field> task;
    std::optional<replay::Field> cookie;
  };

  std::string task_;
  /// By `EventType::index`.
  std::vector<Fields> fields_;
  /// A task that is executed again from its journal may get a new one.
  std::set<std::uint64_t> cookies_;
};

}  // namespace perdure::detail
