#include "snapshot/safety/check.hpp"

#include <algorithm>

#include "snapshot/code/liveness.hpp"
#include "snapshot/safety/wording.hpp"

namespace perdure::detail {
namespace {

bool is_in_executable(const Frame& frame) {
  return own_module().memory.contains(frame.registers.pc);
}

/// `gmtime` and `localtime` leave the C library's name for the zone in every `std::tm`, and little
/// code ever reads it.
bool is_time_zone_name(const Sighting& where) { return where.origin().path.ends_with("tm_zone"); }

}  // namespace

SafetyCheck::SafetyCheck(const Image& image, const BlockIndex& index, std::span<const Frame> frames,
                         bool refuses)
    : image_(image),
      index_(index),
      frames_(frames),
      findings_(image, refuses),
      reach_(image.blocks.size()) {
  if (refuses) check_library_frames();
}

void SafetyCheck::outside_pointer(Address target, Pointer /*kind*/, const Sighting& where) {
  const bool is_errno = target == image_.errno_address && image_.stack.contains(where.address);
  // A variable without an address is in the registers and slots, which are checked as such.
  if (is_errno || where.address == 0 || !findings_.matters_as_pointer(target)) return;
  const WordUse use = use_of(where);
  if (use == WordUse::leftover || (findings_.refuses() && is_time_zone_name(where))) return;
  findings_.add(target, use, [&] { return subject_of(where.origin()); });
}

void SafetyCheck::opaque_bytes(Range bytes, Opaque kind, const Sighting& where) {
  if (!where.is_certain || (where.address == 0 && kind != Opaque::untyped_block)) return;
  unfollowed_.push_back(bytes);
  // A variable that is partly optimized out does not tell how much of its storage is in use.
  const bool is_all_live =
      kind == Opaque::untyped_block && (where.local == nullptr || where.local->missing.empty());
  findings_.add_words(bytes, is_all_live ? WordUse::certain : WordUse::possible,
                      [&] { return subject_of(where.origin()); });
}

void SafetyCheck::resource(std::uint64_t /*handle*/, Resource kind, const Sighting& where) {
  if (!findings_.refuses() || !where.is_certain) return;
  if (kind == Resource::file && use_of(where) != WordUse::certain) return;
  refuse_resource(subject_of(where.origin()), kind);
}

void SafetyCheck::root_typed(const Type* type) {
  const auto subject = [] { return "a capture or argument of the coroutine's body"; };
  if (type == nullptr) return findings_.add_words(image_.root, WordUse::possible, subject);
  check_integers(image_.root, type, subject);
}

void SafetyCheck::block_typed(BlockId id, const Type* type) {
  reach_[id] = type == nullptr ? Reach::part : Reach::whole;
  const Block& block = image_.blocks[id];
  check_integers(block.range(), type, [&] { return subject_of(block, image_); });
}

// Debug info keeps a variable for its whole scope, long after its last use. The code knows better.
WordUse SafetyCheck::use_of(const Sighting& where) const {
  if (!where.is_direct || where.local == nullptr) {
    return where.is_certain ? WordUse::certain : WordUse::possible;
  }
  const Frame& frame = frames_[where.frame];
  if (!where.is_certain) return use_if_initialized(frame, *where.local, where.address);
  const bool is_live =
      where.address == 0
          ? (live_registers(frame.registers.pc).value_or(0) & where.local->registers) != 0
          : !is_dead(frame, *where.local, where.address);
  return is_live ? WordUse::certain : WordUse::leftover;
}

ResumeConditions SafetyCheck::finish(const Typing& typing, const std::vector<bool>& is_saved) {
  if (findings_.refuses()) {
    check_holdings(typing);
    check_shared_blocks(typing);
  }
  const StackWords words{frames_, typing};
  for (std::size_t index = 0; index < frames_.size(); ++index) {
    check_registers(typing, index);
    check_frame_words(typing, words, index);
    findings_.add_code(frames_[index].registers);
  }
  check_untyped_blocks(typing, is_saved);
  return findings_.take();
}

void SafetyCheck::check_library_frames() const {
  const auto library = std::ranges::find_if_not(frames_, is_in_executable);
  if (library == frames_.end()) return;
  const auto caller = std::find_if(library, frames_.end(), is_in_executable);
  refuse_library_frame(library->registers.pc, caller == frames_.end() ? 0 : caller->registers.pc);
}

void SafetyCheck::check_holdings(const Typing& typing) const {
  if (image_.holdings.empty()) return;
  const Holding& holding = image_.holdings.front();
  if (holding.kind == Holding::Kind::lock) {
    const auto variable = variable_with_lock(typing, holding.handle);
    refuse_resource(subject_of(variable, "a call", holding.site), Resource::lock);
  }
  if (holding.kind == Holding::Kind::coroutine) {
    refuse_nested_coroutine(
        subject_of(variable_with_address(typing, holding.handle), "a call", holding.site));
  }
  const int descriptor = static_cast<int>(holding.handle);
  const auto variable = variable_with_descriptor(typing, descriptor);
  refuse_descriptor(subject_of(variable, "a call", holding.site), descriptor);
}

void SafetyCheck::check_shared_blocks(const Typing& typing) const {
  const auto shared = find_shared_block(image_, index_, reach_);
  if (!shared) return;
  const Block& block = image_.blocks[shared->id];
  std::optional<Origin> variable;
  for_each_word(image_.stack, block.range(), [&](Address, std::uint64_t value) {
    if (!variable) variable = variable_with_address(typing, value);
  });
  refuse_shared_block(
      variable ? "what " + subject_of(*variable) + " points to" : subject_of(block, image_),
      shared->global);
}

void SafetyCheck::check_registers(const Typing& typing, std::size_t index) {
  const Registers& registers = frames_[index].registers;
  const std::uint8_t live = live_registers(registers.pc).value_or(0);
  for (std::size_t n = 0; n < saved_register_count; ++n) {
    const std::uint64_t value = registers.saved[n];
    if ((live >> n & 1) == 0 || value == image_.errno_address) continue;
    if (const auto block = unreached_block(value)) reach_untyped(*block);
    if (!findings_.is_foreign(value)) continue;
    findings_.add(value, WordUse::certain, [&] {
      auto variable = variable_in_register(typing, index, static_cast<SavedRegister>(n));
      if (!variable) variable = variable_with_address(typing, value);
      return subject_of(variable, "a temporary", registers.pc);
    });
  }
}

void SafetyCheck::check_frame_words(const Typing& typing, const StackWords& words,
                                    std::size_t index) {
  const Frame& frame = frames_[index];
  for_each_word(frame.memory, all_addresses, [&](Address slot, std::uint64_t value) {
    // Where unwinding stopped short, any address of code may be a frame's.
    if (frame.cfa == 0 && own_module().memory.contains(value)) findings_.add_code({value, 0, {}});
    const auto block = unreached_block(value);
    if (!block && (value == image_.errno_address || !findings_.matters_as_word(value))) return;

    const WordUse use = words.use_of(index, slot);
    if (block) {
      if (use != WordUse::leftover) reach_untyped(*block);
      return;
    }
    findings_.add(value, use, [&] {
      auto variable = variable_with_address(typing, slot);
      if (!variable) variable = variable_with_address(typing, value);
      return subject_of(variable, "a temporary", frame.registers.pc);
    });
  });
}

// The typed walk has reported the live pointers, so any other address is hidden or left over.
void SafetyCheck::check_integers(Range bytes, const Type* type, const Findings::Subject& subject) {
  for_each_word(bytes, findings_.candidates(), [&](Address at, std::uint64_t value) {
    if (!plausible_addresses.contains(value) || !findings_.matters_as_word(value)) return;
    const bool is_integer = type != nullptr && may_hide_pointer(*type, at - bytes.begin);
    findings_.add(value, is_integer ? WordUse::possible : WordUse::leftover, subject);
  });
}

void SafetyCheck::check_untyped_blocks(const Typing& typing, const std::vector<bool>& is_saved) {
  while (typing.has_debug_info && !unfollowed_.empty()) {
    const Range bytes = unfollowed_.back();
    unfollowed_.pop_back();
    for_each_word(bytes, image_.coroutine_area, [&](Address, std::uint64_t value) {
      if (const auto block = unreached_block(value)) reach_untyped(*block);
    });
  }
  for (BlockId id = 0; id < image_.blocks.size(); ++id) {
    if (!is_saved[id] || reach_[id] == Reach::part || reach_[id] == Reach::whole) continue;
    const Block& block = image_.blocks[id];
    const bool is_left_over = typing.has_debug_info && reach_[id] == Reach::none;
    findings_.add_words(block.range(), is_left_over ? WordUse::leftover : WordUse::possible,
                        [&] { return subject_of(block, image_); });
  }
}

std::optional<BlockId> SafetyCheck::unreached_block(std::uint64_t value) const {
  const auto id = index_.find(value);
  return id && reach_[*id] == Reach::none ? id : std::nullopt;
}

void SafetyCheck::reach_untyped(BlockId id) {
  reach_[id] = Reach::untyped;
  unfollowed_.push_back(image_.blocks[id].range());
}

}  // namespace perdure::detail
