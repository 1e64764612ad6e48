#pragma once

#include <perdure/detail/crossing.hpp>

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace perdure {

template <class Out, class In, class Result>
class Coroutine;

/// Thrown by a yield to unwind a coroutine that is being stopped or destroyed. It is not a
/// `std::exception`. A handler that catches it should rethrow it; if not, the next yield throws it
/// again.
class Stopped {};

namespace detail {

template <class Out, class In, class Result>
class Channel;

class YieldBase {
 protected:
  /// Returns to the coroutine's caller, and comes back when the coroutine is continued.
  void suspend();
};

}  // namespace detail

/// A body's way back to its caller. It may be passed down to any depth, and used only on the stack
/// of its own coroutine; anywhere else it throws `Error` with `Errc::invalid_state`.
template <class Out, class In = void>
class Yield : detail::YieldBase {
 public:
  Yield(const Yield&) = delete;
  Yield& operator=(const Yield&) = delete;
  ~Yield() = default;

  /// Suspends the coroutine, whose caller gets a copy of `value`. Returns what was last sent since
  /// the previous yield returned, or else `In{}`. Throws `Stopped` if the coroutine must unwind.
  In operator()(const detail::Storable<Out>& value) requires(!std::is_void_v<Out>) {
    yielded_ = std::addressof(value);
    suspend();
    return take_sent();
  }

  In operator()() requires std::is_void_v<Out> {
    suspend();
    return take_sent();
  }

 private:
  template <class, class, class>
  friend class Coroutine;
  template <class, class, class>
  friend class detail::Channel;

  Yield() = default;

  In take_sent() {
    if constexpr (!std::is_void_v<In>) {
      if (!sent_) return In{};
      In sent = std::move(*sent_);
      sent_.reset();
      return sent;
    }
  }

  const detail::Storable<Out>* yielded_ = nullptr;
  std::optional<detail::Storable<In>> sent_;
};

}  // namespace perdure
