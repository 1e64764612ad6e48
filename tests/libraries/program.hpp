#pragma once

// A program is a function that calls `yield()` now and then, and returns what it computed as text.
// It knows nothing else of perdure. Each is marked by what it does, whatever perdure makes of it.

#include <perdure/yield.hpp>

#include <sstream>
#include <string>

namespace suite {

using Yield = perdure::Yield<void>;

enum class Mark {
  /// At each yield, all that it will use again is its own, or is the same in every process. It
  /// must be right.
  hazard_free,
  /// The same where its library is part of the executable. It holds addresses of a shared one.
  hazard_free_if_static,
  /// It keeps something in the process across a yield. It must be right or refused.
  outside_state,
};

/// Adds itself to the executable's programs.
struct Program {
  using Body = std::string (*)(Yield&);

  /// `set_up` is what its `main` would do first, in each process.
  Program(const char* name, Mark mark, Body body, void (*set_up)() = nullptr);
};

/// How many rounds of work, and so yields, most programs have.
inline constexpr int rounds = 3;

template <class... Values>
std::string text(const Values&... values) {
  std::ostringstream out;
  out.precision(17);
  ((out << values << ';'), ...);
  return out.str();
}

}  // namespace suite

/// Starts the definition of a program: PROGRAM(name, mark [, set_up]) { ... }
#define PROGRAM(name, mark, ...)                                                    \
  std::string name(Yield&);                                                         \
  const Program name##_program{#name, Mark::mark, name __VA_OPT__(, ) __VA_ARGS__}; \
  std::string name(Yield& yield)
