#include "types/scenes.hpp"

namespace scenes {

struct Hidden {
  std::string secret = "known to one unit, and long";
};

std::shared_ptr<Hidden> make_hidden() { return std::shared_ptr<Hidden>{new Hidden{}}; }

namespace {

struct Hexagon : Shape {
  int sides = 6;
};

}  // namespace

std::unique_ptr<Shape> make_hidden_shape() { return std::make_unique<Hexagon>(); }

}  // namespace scenes
