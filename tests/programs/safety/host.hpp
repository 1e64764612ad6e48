#pragma once

#include "safety/harness.hpp"

namespace cases {

/// What the process offers the cases. `main` keeps one on its stack.
class Host {
 public:
  explicit Host(const char* file);

  char text[16] = "main's stack";
  const char* text_file;
  std::string heap = "text that is long enough for the heap";
  std::map<int, std::string> map{{1, "one"}, {2, "two"}, {3, "three"}};
  Coroutine other;
};

}  // namespace cases
