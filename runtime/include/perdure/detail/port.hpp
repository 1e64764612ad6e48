#pragma once

#include <perdure/detail/codec.hpp>
#include <perdure/detail/step_call.hpp>
#include <perdure/yield.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace perdure {
struct SpawnOptions;
}

namespace perdure::detail {

/// A command's number in its task's journal. 0 is none.
using Sequence = std::uint64_t;

struct TaskRequest;

/// A step's name alone, or its options.
struct StepSpec {
  StepSpec(const char* text) : name(text) {}
  StepSpec(const std::string& text) : name(text) {}
  StepSpec(std::string_view text) : name(text) {}
  StepSpec(const StepOptions& options)
      : name(options.name),
        retry(options.retry),
        timeout(options.timeout),
        recording{options.hide_arguments, options.arguments_may_change} {}

  std::string_view name;
  RetryPolicy retry;
  Duration timeout{};
  ArgumentRecording recording{};
};

/// The arguments of a child.
class ChildInput : public ValueSource {
 public:
  virtual void visit(ArgumentVisitor& visitor) const = 0;

 protected:
  ~ChildInput() = default;
};

template <class... Values>
class ChildInputOf final : public ChildInput {
 public:
  explicit ChildInputOf(const Values&... values) : values_(values...) {}

  [[nodiscard]] std::string write() const override {
    return std::apply([](const Values&... values) { return encode(values...); }, values_);
  }
  void visit(ArgumentVisitor& visitor) const override {
    std::apply([&](const Values&... values) { visit_arguments(visitor, values...); }, values_);
  }

 private:
  std::tuple<const Values&...> values_;
};

/// A task's way to its runtime. Each call suspends the task with a request, which the runtime
/// serves on its own stack, so that the task's stack never holds an address of the process.
class Port : YieldBase {
 public:
  Port() = default;
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() = default;

  /// Takes over `call`, even if it throws.
  Sequence start_step(const StepSpec& step, StepCall* call);
  Sequence start_timer(Duration duration);
  Sequence start_timer(TimePoint until);
  Sequence start_receive(std::string_view name, ShapeCheck check);
  Sequence spawn(const SpawnOptions& options, std::string_view name, const ChildInput& input,
                 ShapeCheck check, std::string& id);
  void detach(Sequence child, std::string_view id);

  /// Returns the index of the first to finish.
  std::size_t wait(std::span<const Sequence> futures);
  /// Waits, and then fills `sink` or throws the failure.
  void take(Sequence future, ValueSink& sink);
  void drop(Sequence future) noexcept;
  void wait_for_steps();

  enum class Drawn : std::uint8_t { now, random, uuid };
  void draw(Drawn what, ValueSink& sink);
  bool patched(std::string_view name, bool retired);
  void publish(std::string_view name, const ValueSource& value);
  void log(std::string_view text);
  void checkpoint();
  /// The one call that suspends with no request.
  void yield();
  [[noreturn]] void continue_as_new(const ValueSource& input);

  std::string id;
  bool cancelled = false;
  /// How many `Uncancellable`s there are.
  std::uint32_t shields = 0;
  /// What the suspended task asks for.
  TaskRequest* request = nullptr;
  StepCall* steps = nullptr;

 private:
  template <class Details>
  std::uint64_t ask(const Details& details);
};

/// Unwinds a task that continues as new.
class Continued {};

}  // namespace perdure::detail
