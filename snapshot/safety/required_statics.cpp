#include "snapshot/safety/required_statics.hpp"

#include <zlib.h>

#include <algorithm>

#include "schema/text.hpp"
#include "snapshot/code/symbols.hpp"
#include "snapshot/safety/wording.hpp"

namespace perdure::detail {
namespace {

std::uint32_t checksum_of(Range memory) {
  return static_cast<std::uint32_t>(::crc32_z(0, pointer_to<Bytef>(memory.begin), memory.size()));
}

std::string name_of(const LazyObject& object) {
  const Symbol* symbol = symbol_at(object.memory.begin);
  const std::string name = symbol == nullptr ? concat("at ", Hex{object.memory.begin})
                                             : concat("`", readable_name(*symbol), "`");
  const bool is_once = object.initialization.kind == Initialization::Kind::once;
  return concat(is_once ? "the once-initialized variable " : "the static ", name);
}

}  // namespace

bool RequiredStatics::lacks_variable(Address address) const {
  const LazyObject* object = uses_->data().object_at(address);
  return object != nullptr && !users_.contains(object);
}

void RequiredStatics::add_pointer(Address address, std::string user) {
  users_.emplace(uses_->data().object_at(address), std::move(user));
}

void RequiredStatics::add_code(const Registers& registers) {
  for (const LazyObject* object : uses_->after_call(registers)) {
    if (!users_.contains(object)) users_.emplace(object, name_of_call(registers.pc));
  }
}

std::vector<RequiredStatic> RequiredStatics::take() {
  std::vector<RequiredStatic> statics;
  for (auto& [object, user] : users_) {
    const Range memory = object->is_inferred ? object->memory : Range{};
    statics.push_back(
        {object->initialization, memory, checksum_of(memory), name_of(*object), std::move(user)});
  }
  std::ranges::sort(statics, {}, &RequiredStatic::name);
  return statics;
}

void require_initialized(std::span<const RequiredStatic> statics) {
  const Range variables = own_module().variables;
  for (const RequiredStatic& required : statics) {
    const bool is_inferred = required.memory.size() != 0;
    if (!variables.contains(required.initialization.flag) ||
        (is_inferred && !variables.contains(required.memory))) {
      fail(Errc::corrupt, "it lists a static outside the executable");
    }
    if (required.initialization.is_complete() ||
        (is_inferred && checksum_of(required.memory) == required.checksum)) {
      continue;
    }
    fail(Errc::resume_refused, required.user, " may use ", required.name,
         ", which this process has not initialized; run its initializer before resuming, or have "
         "the coroutine ask for it again after each yield");
  }
}

}  // namespace perdure::detail
