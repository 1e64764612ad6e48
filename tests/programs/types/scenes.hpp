#pragma once

#include <perdure/coroutine.hpp>

#include <map>
#include <memory>
#include <string>

namespace scenes {

using Yield = perdure::Yield<int>;
using Scenes = std::map<std::string, void (*)(Yield&)>;

/// Bodies whose locals are read back from a snapshot.
Scenes value_scenes();
/// Bodies that hold a pointer to the process heap, or only seem to.
Scenes liveness_scenes();

/// Keeps objects whole and in memory, however the program is optimized. Clang still forgets where
/// some scalars lie, unless they are volatile.
template <class... Objects>
void keep(Objects&... objects) {
  const auto one = [](auto& object) { asm volatile("" : : "r"(&object) : "memory"); };
  (one(objects), ...);
}

/// Only one unit knows what these two have in them.
struct Hidden;
std::shared_ptr<Hidden> make_hidden();

struct Shape {
  virtual ~Shape() = default;
  int id = 0;
};
std::unique_ptr<Shape> make_hidden_shape();

/// A string on the process heap.
extern const std::string* foreign;

}  // namespace scenes
