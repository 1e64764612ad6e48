#include "runtime/outside/c_library/offences.hpp"

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/wording.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

void Offences::add(Address site, std::string_view finding, std::string_view remedy) {
  if (image_.stack.size() != 0) site = users_call(program_, site, program_.unwind(image_));
  const std::string caller = site == 0 ? "the coroutine" : name_of_call(program_, site);
  image_.offences.push_back(concat(caller, " ", finding, "; ", remedy));
}

}  // namespace perdure::detail
