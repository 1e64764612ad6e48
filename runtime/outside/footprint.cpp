#include "runtime/outside/footprint.hpp"

#include <perdure/v1/safety.pb.h>

namespace perdure::detail {

void Footprint::begin(Program& program, const BodyBase& body, Range root, Heap& heap) {
  variables_.begin(program, root, heap);
  libraries_.begin(program, body);
  c_library_.begin(program, body);
}

void Footprint::save(Program& program, Image& image) {
  v1::Safety saved;
  // First, so that the others' work is not counted in the saved processor time.
  c_library_.save(program, image, *saved.mutable_c_library());
  variables_.save(program, image, *saved.mutable_variables());
  libraries_.save(program, image, *saved.mutable_libraries());
  image.conditions = saved.SerializeAsString();
}

std::vector<std::string> Footprint::offences(Program& program, const std::string& name) {
  Image image;
  image.name = name;
  save(program, image);
  return std::move(image.offences);
}

void Footprint::restore(Program& program, const v1::Safety& saved, bool checks) {
  variables_.restore(program, saved.variables(), checks);
  libraries_.restore(program, saved.libraries(), checks);
  c_library_.restore(program, saved.c_library(), checks);
}

}  // namespace perdure::detail
