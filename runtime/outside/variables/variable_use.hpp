#pragma once

#include "snapshot/model/image.hpp"

namespace perdure::v1 {
class VariableUse;
}

namespace perdure::detail {

class BodyBase;
class Program;

/// The executable's globals, statics and `thread_local`s that one coroutine has used. `Footprint`
/// says when each member is called.
class VariableUse {
 public:
  void begin(Program& program, const BodyBase& body);
  void enter() noexcept {}
  void leave() noexcept {}
  void save(Program& program, Image& image, v1::VariableUse& saved);
  void restore(Program& program, const v1::VariableUse& saved, bool checks);
};

}  // namespace perdure::detail
