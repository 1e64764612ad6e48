#pragma once

#include <perdure/task_info.hpp>

#include <cstdint>
#include <string>

namespace perdure {

/// When `Runtime::schedule` submits a task.
struct Schedule {
  /// What happens to a tick that comes while the last one's task is unfinished.
  enum class Overlap : std::uint8_t {
    skip,
    delay,  ///< It counts as missed.
    allow,
  };

  /// What happens to ticks that passed while no worker could fire them.
  enum class Missed : std::uint8_t {
    latest,  ///< Only the last of them fires.
    all,     ///< Each fires, in order.
    skip,    ///< One that is more than a minute late does not fire.
  };

  /// Five fields, six with leading seconds, or a name such as `@daily`.
  std::string cron;
  /// As in the time zone database.
  std::string time_zone = "UTC";
  Overlap overlap = Overlap::skip;
  Missed missed = Missed::latest;
  /// For the tasks, as in `SubmitOptions`.
  std::string queue = "default";
  std::string queue_key{};
  std::int32_t priority = 0;
};

}  // namespace perdure
