#pragma once

#include <perdure/coroutine.hpp>

#include <sstream>
#include <string>

namespace perdure::test {

using Words = Coroutine<std::string>;

inline void words(Yield<std::string>& yield, const std::string& text) {
  std::istringstream in{text};
  for (std::string word; in >> word;) yield(word);
}

/// A snapshot whose coroutine is gone, and has "two three" still to yield.
inline Snapshot after_first_word() {
  Words coroutine{{.name = "words"}, words, "one     two     three"};
  coroutine.next();
  return coroutine.snapshot();
}

/// Runs a `Words` to its end.
std::string rest_of(auto&& coroutine) {
  std::string rest;
  while (coroutine.next()) rest += (rest.empty() ? "" : " ") + coroutine.value();
  return rest;
}

}  // namespace perdure::test
