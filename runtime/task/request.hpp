#pragma once

// What a task asks of its runtime. A request lies on the task's stack, and points only into the
// task, so a snapshot holds it.

#include <perdure/context.hpp>

#include <exception>
#include <span>
#include <string_view>
#include <variant>

namespace perdure::detail {

namespace ask {

struct StartStep {
  std::string_view name;
  RetryPolicy retry;
  Duration timeout;
  ArgumentRecording recording;
  StepCall* call;
};

struct StartTimer {
  std::variant<Duration, TimePoint> when;
};

struct StartReceive {
  std::string_view name;
  ShapeCheck check;
};

struct SpawnChild {
  const SpawnOptions* options;
  std::string_view name;
  const ChildInput* input;
  ShapeCheck check;
  std::string* id;
};

struct Detach {
  Sequence child;
  std::string_view id;
};

/// With a sink, there is one future.
struct Wait {
  std::span<const Sequence> futures;
  ValueSink* sink;
};

struct WaitForSteps {};

struct Drop {
  Sequence future;
};

struct Draw {
  Port::Drawn what;
  ValueSink* sink;
};

struct Patch {
  std::string_view name;
  bool retired;
};

struct Publish {
  std::string_view name;
  const ValueSource* value;
};

struct Log {
  std::string_view text;
};

struct Checkpoint {};

struct Continue {
  const ValueSource* input;
};

}  // namespace ask

struct TaskRequest {
  std::variant<ask::StartStep, ask::StartTimer, ask::StartReceive, ask::SpawnChild, ask::Detach,
               ask::Wait, ask::WaitForSteps, ask::Drop, ask::Draw, ask::Patch, ask::Publish,
               ask::Log, ask::Checkpoint, ask::Continue>
      details;
  /// A second exception would end the process, so then no wait is cancelled.
  bool unwinding = false;

  bool served = false;
  std::uint64_t answer = 0;
  /// In the task's heap.
  std::exception_ptr error{};
};

}  // namespace perdure::detail
