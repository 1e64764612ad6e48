#pragma once

// The object at the top of a coroutine's stack, which is the root of its snapshots.

#include <perdure/yield.hpp>

#include <cstdint>
#include <exception>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace perdure::detail {

/// The C++ ABI's per-thread record of exceptions in progress.
struct ExceptionGlobals {
  std::uintptr_t caught = 0;
  unsigned uncaught = 0;
};

/// What a thread has only one of, and each coroutine needs its own of.
struct ThreadLocals {
  ExceptionGlobals exceptions;
  int error_number = 0;
  /// The value that `-fstack-protector` compares with.
  std::uint64_t canary = 0;
};

class BodyBase {
 public:
  BodyBase() = default;
  BodyBase(const BodyBase&) = delete;
  BodyBase& operator=(const BodyBase&) = delete;
  virtual ~BodyBase() = default;

  virtual void run() = 0;

  /// The coroutine's while it is suspended, and its caller's while it runs.
  ThreadLocals thread_locals;
  /// The allocation span that was open at the last snapshot, which a resume continues inside.
  std::uint64_t enclosing_operation = 0;
  std::exception_ptr failure;
};

/// The part of a body that its `Coroutine` knows the type of.
template <class Out, class In, class Result>
class Channel : public BodyBase {
 public:
  Channel() : yield() {}

  Yield<Out, In> yield;
  std::optional<Storable<Result>> result;
};

template <class Out, class In, class Result, class Function, class... Arguments>
class Body final : public Channel<Out, In, Result> {
  static_assert(check_crossing<Function>() && (check_crossing<Arguments>() && ...));
  static_assert(
      std::is_invocable_r_v<Result, Function&, Yield<Out, In>&, Arguments...>,
      "perdure: a coroutine's body takes Yield<Out, In>& and then its arguments, by value "
      "or const reference, and returns the coroutine's Result");

 public:
  template <class... Given>
  explicit Body(const Function& given_function, const Given&... given)
      : function(given_function), arguments(given...) {}

  void run() override { call(std::index_sequence_for<Arguments...>{}); }

 private:
  template <std::size_t... index>
  void call(std::index_sequence<index...>) {
    if constexpr (std::is_void_v<Result>) {
      static_cast<void>(function(this->yield, std::move(std::get<index>(arguments))...));
      this->result.emplace();
    } else {
      this->result.emplace(function(this->yield, std::move(std::get<index>(arguments))...));
    }
  }

  Function function;
  std::tuple<Arguments...> arguments;
};

}  // namespace perdure::detail
