#include "snapshot/capture/safety/required_statics.hpp"

#include <zlib.h>

#include <algorithm>

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/wording.hpp"
#include "snapshot/program/code/liveness.hpp"

namespace perdure::detail {
namespace {

std::uint32_t checksum_of(Range memory) {
  return static_cast<std::uint32_t>(::crc32_z(0, pointer_to<Bytef>(memory.begin), memory.size()));
}

std::string name_of(Program& program, const LazyObject& object) {
  const Symbol* symbol = program.symbols().at(object.memory.begin);
  const std::string name = symbol == nullptr ? concat("at ", Hex{object.memory.begin})
                                             : concat("`", readable_name(*symbol), "`");
  if (program.executable().thread_variables.contains(object.memory))
    return concat("the thread_local ", name);
  const bool is_once = object.initialization.kind == Initialization::Kind::once;
  return concat(is_once ? "the once-initialized variable " : "the static ", name);
}

/// With the flag's address in this thread. Throws if `required` is not of this executable.
Initialization located(const Module& executable, const RequiredStatic& required) {
  Initialization initialization = required.initialization;
  const Range variables = executable.variables;
  const bool is_per_thread = !variables.contains(initialization.flag) &&
                             executable.thread_variables.contains(initialization.flag);
  if ((!is_per_thread && !variables.contains(initialization.flag)) ||
      (required.memory.size() != 0 && !variables.contains(required.memory))) {
    fail(Errc::corrupt, "it lists a static outside the executable");
  }
  if (is_per_thread) initialization.flag += address_of(__builtin_thread_pointer()) - any_thread;
  return initialization;
}

}  // namespace

bool RequiredStatics::lacks_variable(Address address) {
  const auto is_lacking = [&](const LazyObject* object) {
    return object != nullptr && !users_.contains(object);
  };
  if (address >= program_.executable().variables.begin)
    return is_lacking(uses_->data().target_of(address));
  if (settled_.contains(address)) return false;
  if (std::ranges::any_of(uses_->behind(address), is_lacking)) return true;
  settled_.insert(address);
  return false;
}

void RequiredStatics::add_pointer(Address address, const std::string& user) {
  if (const LazyObject* object = uses_->data().target_of(address)) users_.emplace(object, user);
  for (const LazyObject* object : uses_->behind(address)) users_.emplace(object, user);
}

void RequiredStatics::add_code(const Registers& registers) {
  for (const LazyObject* object : uses_->after_call(registers)) {
    if (!users_.contains(object)) users_.emplace(object, name_of_call(program_, registers.pc));
  }
  // A register may hold a pointer to code. What one points to among the variables is traced above.
  for (std::size_t n = 0; n < saved_register_count; ++n) {
    const Address value = registers.saved[n];
    if (value < program_.executable().variables.begin && lacks(value) &&
        program_.liveness().is_live(registers, n)) {
      add_pointer(value, name_of_call(program_, registers.pc));
    }
  }
}

std::vector<RequiredStatic> RequiredStatics::take() {
  std::vector<RequiredStatic> statics;
  for (auto& [object, user] : users_) {
    const Range memory = object->is_inferred ? object->memory : Range{};
    statics.push_back({object->initialization, memory, checksum_of(memory),
                       name_of(program_, *object), std::move(user)});
  }
  std::ranges::sort(statics, {}, &RequiredStatic::name);
  return statics;
}

void require_initialized(const Module& executable, std::span<const RequiredStatic> statics) {
  for (const RequiredStatic& required : statics) {
    const bool is_inferred = required.memory.size() != 0;
    const Initialization initialization = located(executable, required);
    if (initialization.is_complete() ||
        (is_inferred && checksum_of(required.memory) == required.checksum)) {
      continue;
    }
    fail(Errc::resume_refused, required.user, " may use ", required.name, ", which this ",
         initialization.flag == required.initialization.flag ? "process" : "thread",
         " has not initialized; run its initializer before resuming, or have "
         "the coroutine ask for it again after each yield");
  }
}

}  // namespace perdure::detail
