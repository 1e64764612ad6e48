#include "snapshot/capture/safety/required_statics.hpp"

#include <zlib.h>

#include <algorithm>

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/carried.hpp"
#include "snapshot/capture/safety/wording.hpp"
#include "snapshot/program/code/liveness.hpp"
#include "snapshot/program/effects/declared_variables.hpp"
#include "snapshot/program/effects/variable_map.hpp"

namespace perdure::detail {
namespace {

/// The most that a snapshot carries for one initializer: if the coroutine needs it, and if it would
/// otherwise run again, perhaps with other arguments.
constexpr std::uint64_t max_needed_bytes = std::uint64_t{16} << 20;
constexpr std::uint64_t max_repeatable_bytes = 1024;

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
  const bool is_side_effect = object.is_inferred && symbol != nullptr;
  return concat(is_once || is_side_effect ? "the once-initialized variable " : "the static ", name);
}

/// Whether a coroutine's run of the initializer showed that `object` does not need it. Either it
/// left the variable as every process has it, as when a guard only registers a destructor. Or the
/// variable is an ordinary global, which other code has changed since.
bool does_without_initializer(const LazyObject& object) {
  if (!object.initialization.changes) return false;
  return std::ranges::none_of(
      object.initialization.changes_in(object.memory), [&](const ChangedWord& word) {
        const bool has_changed_since =
            ((peek_word(word.address) ^ word.after) & word.mask_of(object.memory)) != 0;
        return word.differs_in(object.memory) && !(object.is_inferred && has_changed_since);
      });
}

/// A static's own initializer must run whatever the program says, or it would have no constructor.
bool is_declared_side_effect(Program& program, const LazyObject& object) {
  const Symbol* symbol = object.is_inferred ? program.symbols().at(object.memory.begin) : nullptr;
  return symbol != nullptr &&
         declared_variables().rest_of({object.memory}, variable_name(*symbol)).empty();
}

/// A thread's guards are set without a call, so the coroutine may have set any that is.
bool may_be_coroutines_doing(const Module& executable, Initialization initialization) {
  if (!executable.thread_variables.contains(initialization.flag)) return initialization.stack != 0;
  initialization.flag += address_of(__builtin_thread_pointer()) - any_thread;
  return initialization.is_complete();
}

const CarriedStatic* find_carried(const ResumeConditions& conditions, Address flag) {
  const auto found = std::ranges::find(conditions.carried, flag, [](const CarriedStatic& carried) {
    return carried.initialization.flag;
  });
  return found == conditions.carried.end() ? nullptr : &*found;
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
    return object != nullptr && !(object->is_of_library && object->is_inferred) &&
           !users_.contains(object);
  };
  if (address >= program_.executable().variables.begin)
    return is_lacking(uses_->data().target_of(address));
  if (settled_.contains(address)) return false;
  if (std::ranges::any_of(uses_->behind(address), is_lacking)) return true;
  settled_.insert(address);
  return false;
}

void RequiredStatics::add_pointer(Address address, const std::string& user, bool is_certain) {
  // The program can do something about a library's static only if it keeps a pointer to it.
  const LazyObject* target = uses_->data().target_of(address);
  if (target != nullptr && (is_certain || !target->is_of_library)) users_.emplace(target, user);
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
      add_pointer(value, name_of_call(program_, registers.pc), true);
    }
  }
}

void RequiredStatics::finish(ProcessMemory& memory, ResumeConditions& conditions,
                             Offences* offences) {
  const auto is_carried = [&](const Initialization& initialization, std::uint64_t max_bytes) {
    if (find_carried(conditions, initialization.flag) != nullptr) return true;
    auto carried = carry(initialization, *uses_, memory, max_bytes);
    if (carried) conditions.carried.push_back(std::move(*carried));
    return carried.has_value();
  };

  const auto is_in_effect = [&](const LazyObject& object) {
    const auto& variables = uses_->whole_effect_of(object.initialization);
    return variables && std::ranges::any_of(*variables, [&](Range variable) {
             return variable.contains(object.memory);
           });
  };

  std::vector<std::string> refused;
  for (auto& [object, user] : users_) {
    if (does_without_initializer(*object) || is_declared_side_effect(program_, *object)) continue;
    const Initialization& initialization = object->initialization;
    std::string name = name_of(program_, *object);
    if (may_be_coroutines_doing(program_.executable(), initialization) &&
        !(is_carried(initialization, max_needed_bytes) && is_in_effect(*object)) &&
        offences != nullptr) {
      refused.push_back(static_offence(user, name));
      continue;
    }
    const Range bytes = object->is_inferred ? object->memory : Range{};
    conditions.statics.push_back(
        {initialization, bytes, checksum_of(bytes), std::move(name), std::move(user)});
  }
  std::ranges::sort(conditions.statics, {}, &RequiredStatic::name);
  std::ranges::sort(refused);
  for (std::string& offence : refused) offences->add(std::move(offence));

  for (const Initialization& initialization : *image_.initializations) {
    if (image_.stack_mapping.contains(initialization.stack)) {
      is_carried(initialization, max_repeatable_bytes);
    }
  }
}

void require_initialized(const Module& executable, const ResumeConditions& conditions) {
  std::string message;
  for (const RequiredStatic& required : conditions.statics) {
    const bool is_inferred = required.memory.size() != 0;
    const Initialization initialization = located(executable, required);
    const CarriedStatic* carried = find_carried(conditions, initialization.flag);
    if (initialization.is_complete() || (carried != nullptr && has_room_for(*carried)) ||
        (is_inferred && checksum_of(required.memory) == required.checksum)) {
      continue;
    }
    const bool is_first = message.empty();
    message += concat(
        is_first ? "" : "\n  likewise: ", required.user, " may use ", required.name,
        ", which this ", initialization.flag == required.initialization.flag ? "process" : "thread",
        " has not initialized", is_first ? "; run its initializer before resuming" : "");
  }
  if (!message.empty()) fail(Errc::resume_refused, message);
}

}  // namespace perdure::detail
