#include "snapshot/capture/safety/conditions.hpp"

#include <perdure/v1/snapshot.pb.h>
#include <unistd.h>

#include <algorithm>

#include "schema/base/random_word.hpp"
#include "schema/base/text.hpp"
#include "snapshot/format/saved_state.hpp"
#include "snapshot/program/elf/early_layout.hpp"

namespace perdure::detail {
namespace {

v1::RequiredStatic::Flag flag_of(Initialization::Kind kind) {
  return kind == Initialization::Kind::once ? v1::RequiredStatic::FLAG_ONCE
                                            : v1::RequiredStatic::FLAG_GUARD;
}

Initialization::Kind kind_of(v1::RequiredStatic::Flag flag) {
  return flag == v1::RequiredStatic::FLAG_ONCE ? Initialization::Kind::once
                                               : Initialization::Kind::guard;
}

CarriedStatic read_carried(const v1::CarriedStatic& entry) {
  CarriedStatic carried{{kind_of(entry.flag()), entry.flag_address(), entry.code()}, {}};
  const EarlyLayout layout = early_layout();
  const Address flag = entry.flag_address();
  const std::uint64_t flag_bytes =
      carried.initialization.kind == Initialization::Kind::once ? sizeof(int) : sizeof(Address);
  bool fits = flag % flag_bytes == 0 && layout.data.contains(Range{flag, flag + flag_bytes}) &&
              layout.memory.contains(entry.code());
  for (const v1::CarriedStatic::Piece& piece : entry.pieces()) {
    carried.pieces.push_back({piece.address(), piece.data()});
    fits = fits && layout.data.contains(carried.pieces.back().memory());
  }
  if (!fits) fail(Errc::corrupt, "it carries a static outside the executable");
  return carried;
}

ZoneName read_zone(const v1::ZoneName& entry, const Description& description) {
  const Range word{entry.address(), entry.address() + sizeof(Address)};
  const auto has_word = [&](Range memory) { return memory.contains(word); };
  if (entry.name().size() > max_zone_name_bytes ||
      !(has_word({description.stack.begin, description.root.end}) ||
        std::ranges::any_of(description.extents, has_word))) {
    fail(Errc::corrupt, "its time zone at ", Hex{word.begin},
         " is not in its memory, or has too long a name");
  }
  return {word.begin, entry.name()};
}

}  // namespace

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
    entry.set_flag(flag_of(required.initialization.kind));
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
  for (const CarriedStatic& carried : conditions.carried) {
    v1::CarriedStatic& entry = *message.add_carried();
    entry.set_flag(flag_of(carried.initialization.kind));
    entry.set_flag_address(carried.initialization.flag);
    entry.set_code(carried.initialization.code);
    for (const CarriedStatic::Piece& piece : carried.pieces) {
      v1::CarriedStatic::Piece& saved = *entry.add_pieces();
      saved.set_address(piece.address);
      saved.set_data(piece.bytes);
    }
  }
  for (const ZoneName& zone : conditions.zones) {
    v1::ZoneName& entry = *message.add_zones();
    entry.set_address(zone.address);
    entry.set_name(zone.name);
  }
  return message.SerializeAsString();
}

ResumeConditions conditions_of(const Imports& imports, const SavedState& saved) {
  const v1::Safety& message = saved.safety();
  ResumeConditions conditions;
  conditions.writer = message.writer();
  for (const v1::RequiredStatic& entry : message.statics()) {
    RequiredStatic& required = conditions.statics.emplace_back();
    required.initialization.kind = kind_of(entry.flag());
    required.initialization.flag = entry.flag_address();
    required.memory = {entry.address(), entry.address() + entry.size()};
    required.checksum = entry.crc32();
    required.name = entry.name();
    required.user = entry.user();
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
  for (const v1::CarriedStatic& entry : message.carried()) {
    conditions.carried.push_back(read_carried(entry));
  }
  for (const v1::ZoneName& entry : message.zones()) {
    conditions.zones.push_back(read_zone(entry, saved.description()));
  }
  return conditions;
}

}  // namespace perdure::detail
