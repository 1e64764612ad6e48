#include "snapshot/capture/safety/conditions.hpp"

#include <perdure/v1/snapshot.pb.h>
#include <unistd.h>

#include "schema/base/random_word.hpp"
#include "schema/base/text.hpp"
#include "snapshot/format/saved_state.hpp"

namespace perdure::detail {

std::uint64_t this_process() {
  static const std::uint64_t seed = random_word();
  // A forked child is another process.
  return seed ^ static_cast<std::uint64_t>(::getpid());
}

std::string serialize(const ResumeConditions& conditions) {
  v1::Safety message;
  message.set_writer(conditions.writer);
  for (const RequiredStatic& required : conditions.statics) {
    v1::RequiredStatic& entry = *message.add_statics();
    entry.set_flag(required.initialization.kind == Initialization::Kind::once
                       ? v1::RequiredStatic::FLAG_ONCE
                       : v1::RequiredStatic::FLAG_GUARD);
    entry.set_flag_address(required.initialization.flag);
    entry.set_address(required.memory.begin);
    entry.set_size(required.memory.size());
    entry.set_crc32(required.checksum);
    entry.set_name(required.name);
    entry.set_user(required.user);
  }
  for (const TrapPage& trap : conditions.traps) {
    v1::TrapPage& entry = *message.add_traps();
    entry.set_address(trap.address);
    entry.set_cause(trap.cause);
    entry.set_inherited(trap.is_inherited);
    entry.set_of_coroutine(trap.is_of_coroutine);
    entry.set_unlikely(trap.is_unlikely);
  }
  for (const ImportedWord& word : conditions.imports) {
    v1::ImportedWord& entry = *message.add_imports();
    entry.set_address(word.address);
    entry.set_slot(word.slot);
  }
  return message.SerializeAsString();
}

ResumeConditions conditions_of(const Imports& imports, const SavedState& saved) {
  const v1::Safety& message = saved.safety();
  ResumeConditions conditions{message.writer(), {}, {}, {}};
  for (const v1::RequiredStatic& entry : message.statics()) {
    const bool is_once = entry.flag() == v1::RequiredStatic::FLAG_ONCE;
    conditions.statics.push_back(
        {{is_once ? Initialization::Kind::once : Initialization::Kind::guard, entry.flag_address()},
         Range{entry.address(), entry.address() + entry.size()},
         entry.crc32(),
         entry.name(),
         entry.user()});
  }
  if (static_cast<std::size_t>(message.traps_size()) > max_trap_pages) {
    fail(Errc::corrupt, "it lists ", message.traps_size(), " traps, and the limit is ",
         max_trap_pages);
  }
  for (const v1::TrapPage& entry : message.traps()) {
    conditions.traps.push_back({entry.address(), entry.cause(), entry.inherited(),
                                entry.of_coroutine(), entry.unlikely()});
  }
  for (const v1::ImportedWord& entry : message.imports()) {
    conditions.imports.push_back({entry.address(), entry.slot()});
  }
  imports.validate(conditions.imports, saved.description().stack);
  return conditions;
}

}  // namespace perdure::detail
