#pragma once

#include "snapshot/model/image.hpp"

namespace perdure::v1 {
class LibraryUse;
}

namespace perdure::detail {

class BodyBase;
class Program;

/// The shared libraries, and the processor's features, that one coroutine has used. `Footprint`
/// says when each member is called.
class LibraryUse {
 public:
  void begin(Program& program, const BodyBase& body);
  void enter() noexcept {}
  void leave() noexcept {}
  void save(Program& program, Image& image, v1::LibraryUse& saved);
  void restore(Program& program, const v1::LibraryUse& saved, bool checks);
};

}  // namespace perdure::detail
