#include "runtime/outside/footprint.hpp"

#include <perdure/v1/safety.pb.h>

namespace perdure::detail {

void Footprint::begin(Program& program, const BodyBase& body) {
  variables_.begin(program, body);
  libraries_.begin(program, body);
  c_library_.begin(program, body);
}

void Footprint::save(Program& program, Image& image) {
  v1::Safety saved;
  variables_.save(program, image, *saved.mutable_variables());
  libraries_.save(program, image, *saved.mutable_libraries());
  c_library_.save(program, image, *saved.mutable_c_library());
  image.conditions = saved.SerializeAsString();
}

void Footprint::restore(Program& program, const v1::Safety& saved, bool checks) {
  variables_.restore(program, saved.variables(), checks);
  libraries_.restore(program, saved.libraries(), checks);
  c_library_.restore(program, saved.c_library(), checks);
}

}  // namespace perdure::detail
