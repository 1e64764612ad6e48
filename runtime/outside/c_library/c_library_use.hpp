#pragma once

#include "snapshot/model/image.hpp"

namespace perdure::v1 {
class CLibraryUse;
}

namespace perdure::detail {

class BodyBase;
class Program;

/// The parts of the C library's state that one coroutine has used. `Footprint` says when each
/// member is called.
class CLibraryUse {
 public:
  void begin(Program& program, const BodyBase& body);
  void enter() noexcept {}
  void leave() noexcept {}
  void save(Program& program, Image& image, v1::CLibraryUse& saved);
  void restore(Program& program, const v1::CLibraryUse& saved, bool checks);
};

}  // namespace perdure::detail
