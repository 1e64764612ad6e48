#pragma once

#include <perdure/detail/arguments.hpp>
#include <perdure/step.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace perdure::detail {

/// A step's function and arguments. The original stays in the task's heap until the step has an
/// outcome, so that snapshots hold it. Each attempt runs a copy on the process heap.
class StepCall {
 public:
  StepCall() = default;
  StepCall(const StepCall& /*other*/) {}
  StepCall& operator=(const StepCall&) = delete;
  virtual ~StepCall() = default;

  static void* operator new(std::size_t size);
  static void* operator new(std::size_t size, std::align_val_t alignment);
  static void operator delete(void* block) noexcept;

  [[nodiscard]] virtual std::unique_ptr<StepCall> copy() const = 0;
  /// The whole object.
  [[nodiscard]] virtual std::span<const std::byte> bytes() const = 0;
  /// Whether its function is given the completion, which may then outlast the call.
  [[nodiscard]] virtual bool is_async() const = 0;
  virtual void run(const CompletionBase& completion) = 0;
  /// Shows the arguments, and what the function has captured.
  virtual void visit(ArgumentVisitor& visitor) const = 0;

  /// Its neighbours among the task's unfinished steps.
  StepCall* previous = nullptr;
  StepCall* next = nullptr;
};

/// What a mock can see of a call.
template <class... Arguments>
class StepArguments : public StepCall {
  static_assert((check_crossing<Arguments>() && ...));

 public:
  explicit StepArguments(std::tuple<Arguments...> given) : arguments(std::move(given)) {}

  std::tuple<Arguments...> arguments;
};

/// Calls `function`, and completes the attempt with what it returns.
template <class Function, class... Arguments>
void complete_with(const CompletionBase& completion, Function& function, Arguments&&... arguments) {
  using Result = std::invoke_result_t<Function&, Arguments...>;
  if constexpr (std::is_void_v<Result>) {
    std::invoke(function, std::forward<Arguments>(arguments)...);
    CompletionAccess::as<Completion<>>(completion).succeed();
  } else {
    CompletionAccess::as<Completion<ArgumentCopy<Result>>>(completion)
        .succeed(std::invoke(function, std::forward<Arguments>(arguments)...));
  }
}

/// In the place of a `Completion`, for a step that simply returns.
struct Returns {};

template <class Ending, class Function, class... Arguments>
class StepClosure final : public StepArguments<Arguments...> {
  static_assert(std::is_copy_constructible_v<Function>,
                "perdure: each attempt runs a copy of a step's function, so it must be copyable");

 public:
  template <class... Given>
  explicit StepClosure(const Function& given_function, const Given&... given)
      : StepArguments<Arguments...>(std::tuple<Arguments...>{Arguments(given)...}),
        function(given_function) {}

  [[nodiscard]] std::unique_ptr<StepCall> copy() const override {
    return std::make_unique<StepClosure>(*this);
  }

  [[nodiscard]] std::span<const std::byte> bytes() const override {
    return std::as_bytes(std::span{this, 1});
  }

  [[nodiscard]] bool is_async() const override { return !std::is_same_v<Ending, Returns>; }

  void run(const CompletionBase& completion) override {
    std::apply(
        [&](Arguments&... values) {
          if constexpr (std::is_same_v<Ending, Returns>) {
            complete_with(completion, function, std::move(values)...);
          } else if constexpr (std::is_invocable_v<Function&, Ending, Arguments...>) {
            std::invoke(function, CompletionAccess::as<Ending>(completion), std::move(values)...);
          } else {
            static_assert(sizeof(Function) == 0,
                          "perdure: the function of start_async_step<T> takes a Completion<T>, and "
                          "then the step's arguments");
          }
        },
        this->arguments);
  }

  void visit(ArgumentVisitor& visitor) const override {
    std::apply([&](const Arguments&... values) { visit_arguments(visitor, values...); },
               this->arguments);
    if constexpr (std::is_class_v<Function> && !std::is_empty_v<Function>) {
      visitor.captures(std::addressof(function), probe_for<Function>());
    }
  }

 private:
  Function function;
};

template <class Function, class... Arguments>
struct StepResultOf {
  static_assert(std::is_invocable_v<std::decay_t<Function>&, ArgumentCopy<Arguments>...>,
                "perdure: a step's function must take the step's arguments, by value or const "
                "reference");
  using Type =
      ArgumentCopy<std::invoke_result_t<std::decay_t<Function>&, ArgumentCopy<Arguments>...>>;
};

template <class Function, class... Arguments>
using StepResult = typename StepResultOf<Function, Arguments...>::Type;

}  // namespace perdure::detail
