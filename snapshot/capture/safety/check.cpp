#include "snapshot/capture/safety/check.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdio>

#include "snapshot/capture/safety/traps.hpp"
#include "snapshot/capture/safety/wording.hpp"
#include "snapshot/capture/types/lost_variables.hpp"
#include "snapshot/program/code/liveness.hpp"

namespace perdure::detail {
namespace {

/// Naming an element takes time in proportion to its container, and a few speak for the rest.
constexpr std::size_t max_offences_per_variable = 16;

/// `gmtime` and `localtime` leave the C library's name for the zone in every `std::tm`.
bool is_time_zone_name(const Sighting& where) { return where.origin().path.ends_with("tm_zone"); }

bool is_internal_thread_variable(std::string_view name) {
  return name.starts_with("perdure::detail::") || name.starts_with("std::") ||
         name.starts_with("guard variable") || name.starts_with("__");
}

bool has_live_pointer(Liveness& liveness, const Frame& frame, Range target) {
  for (std::size_t n = 0; n < saved_register_count; ++n) {
    if (target.contains(frame.registers.saved[n]) && liveness.is_live(frame.registers, n)) {
      return true;
    }
  }
  return false;
}

/// Whether an array of `type` may have a pointer at an address that is no multiple of 8.
bool has_unaligned_pointer(const Type& type) {
  if (!type.is_traced) return false;
  if (type.form == Form::array) return has_unaligned_pointer(*type.element);
  return type.size % sizeof(Address) != 0 ||
         std::ranges::any_of(type.fields, [](const Field& field) {
           return field.type->is_traced &&
                  (field.offset % sizeof(Address) != 0 || has_unaligned_pointer(*field.type));
         });
}

/// The largest run of adjacent extents. It is often the whole heap.
Range largest_run(std::span<const Range> extents) {
  Range largest;
  Range run;
  for (const Range extent : extents) {
    run = {extent.begin == run.end ? run.begin : extent.begin, extent.end};
    if (run.size() > largest.size()) largest = run;
  }
  return largest;
}

/// The candidates, but for most pointers into the coroutine's own heap.
struct OutsideCandidates {
  Findings::Candidates all;
  Range own;

  [[nodiscard]] bool contains(std::uint64_t value) const {
    return int{all.contains(value)} > int{own.contains(value)};
  }
};

}  // namespace

SafetyCheck::SafetyCheck(Program& program, const Image& image, const BlockIndex& index,
                         std::span<const Frame> frames, bool refuses)
    : program_(program),
      liveness_(program.liveness()),
      image_(image),
      index_(index),
      frames_(frames),
      findings_(program, image, refuses),
      most_of_heap_(largest_run(image.extents)),
      reach_(image.blocks.size()) {
  if (refuses) check_library_frames();
}

// Only pointers into the heap are asked about, since following them decides what is reached.
bool SafetyCheck::is_finished_with(const Local& local, std::size_t frame) {
  constexpr std::uint64_t largest_view_bytes = 16;
  if (local.place != Local::Place::memory || local.type->size > largest_view_bytes ||
      local.may_be_uninitialized) {
    return false;
  }
  bool has_dead = false;
  bool has_live = false;
  for_each_word(local.memory(), all_addresses, [&](Address slot, std::uint64_t value) {
    const bool is_finished = index_.find(value) && is_dead(liveness_, frames_[frame], local, slot);
    has_dead |= is_finished;
    has_live |= !is_finished &&
                (plausible_addresses.contains(value) || findings_.candidates().contains(value));
  });
  return has_dead && !has_live;
}

void SafetyCheck::outside_pointer(Address target, Pointer kind, const Sighting& where) {
  // A variable without an address is in the registers and slots, which are checked as such.
  if (where.address == 0 || (image_.stack.contains(where.address) && is_replaced(target)) ||
      !findings_.matters_as_pointer(target)) {
    return;
  }
  const WordUse use = use_of(where);
  const auto subject = [&] { return subject_of(where.origin()); };
  if (use == WordUse::leftover) return;
  if (offence_counts_[where.local] >= max_offences_per_variable)
    return findings_.account_for(target);
  if (findings_.refuses() && findings_.is_foreign(target) && is_time_zone_name(where)) {
    // What may not be a `std::tm` yet must stay as it is.
    return where.is_certain ? findings_.add_zone(where.address, target, subject)
                            : findings_.add_unlikely(target, subject);
  }
  if (kind == Pointer::element && may_be_unset(where)) {
    return findings_.add(target, WordUse::possible, subject);
  }
  if (use == WordUse::certain && where.is_direct && where.local != nullptr &&
      is_dead_unless_lent(liveness_, frames_[where.frame], *where.local, where.address)) {
    const Frame* cleared = is_one_word(*where.local) ? &frames_[where.frame] : nullptr;
    return doubts_.push_back({where.local->memory(), target, subject(), cleared});
  }
  if (use != WordUse::certain) return findings_.add(target, use, subject);
  findings_.add_variable(target, subject);
  if (findings_.is_accounted_for(target)) ++offence_counts_[where.local];
}

void SafetyCheck::opaque_bytes(Range bytes, Opaque kind, const Sighting& where) {
  if (!where.is_certain || (where.address == 0 && kind != Opaque::untyped_block)) return;
  if (kind == Opaque::untyped_block) {
    if (is_expired_control_block(program_, bytes)) return;
    unexplained_.insert(bytes.begin);
  }
  // A variable that is partly optimized out does not tell how much of its storage is in use.
  const bool is_all_live =
      kind == Opaque::untyped_block && (where.local == nullptr || where.local->missing.empty());
  // A longer union has room for a leftover beside its active member.
  const bool is_one_value = kind == Opaque::plain_union && bytes.size() == sizeof(Address);
  const WordUse use = is_all_live                                     ? WordUse::certain
                      : kind == Opaque::untyped_block || is_one_value ? WordUse::likely
                                                                      : WordUse::possible;
  unfollowed_.push_back({bytes, std::min(use, WordUse::likely)});
  for_each_word(bytes, findings_.candidates(), [&](Address at, std::uint64_t value) {
    if (!findings_.matters_as_word(value)) return;
    const bool is_removed =
        std::ranges::any_of(removed_, [&](Range one) { return one.contains(at); });
    findings_.add(value, is_removed ? WordUse::possible : use,
                  [&] { return subject_of(where.origin()); });
  });
}

void SafetyCheck::resource(std::uint64_t handle, Resource kind, const Sighting& where) {
  if (!findings_.refuses() || !where.is_certain) return;
  if (kind == Resource::file && use_of(where) != WordUse::certain) return;
  if (const int descriptor = kind == Resource::file ? descriptor_at(handle) : -1; descriptor >= 0) {
    refused_descriptors_.insert(descriptor);
  }
  if (++offence_counts_[where.local] > max_offences_per_variable)
    return findings_.account_for(handle);
  findings_.add_offence(resource_offence(subject_of(where.origin()), kind, handle), handle);
}

void SafetyCheck::root_typed(const Type* type) {
  const auto subject = [] { return "a capture or argument of the coroutine's body"; };
  if (type == nullptr) return findings_.add_words(image_.root, WordUse::possible, subject);
  check_integers(image_.root, type, std::nullopt, subject);
}

void SafetyCheck::block_typed(BlockId id, const Type* type, bool is_owned) {
  reach_[id] = is_owned ? Reach::owned : Reach::borrowed;
  const Block& block = image_.blocks[id];
  const auto subject = [&] { return subject_of(program_, block, image_, frames_); };
  check_integers(block.range(), type, id, subject);
  if (type == nullptr || type->size == 1) {
    findings_.add_unaligned_words(block.range(), subject);
  } else if (unexplained_.contains(block.address) && has_unaligned_pointer(*type)) {
    findings_.add_packed_words(block.range(), subject);
  }
}

bool SafetyCheck::is_replaced(std::uint64_t value) const {
  return value == image_.errno_address || program_.imports().contains(value);
}

int SafetyCheck::descriptor_at(Address stream) {
  // A stream that is closed may be anywhere, or nowhere.
  const Address number = stream + offsetof(std::FILE, _fileno);
  const bool is_readable = stream % sizeof(Address) == 0 && findings_.is_foreign(number) &&
                           !image_.coroutine_area.contains(number) && !is_trapped(number);
  return is_readable ? static_cast<int>(peek_word(number)) : -1;
}

// An array that is filled in part is filled from its start.
bool SafetyCheck::may_be_unset(const Sighting& element) const {
  if (!element.is_direct || element.local == nullptr) {
    const auto id = index_.find(element.address);
    return !id || image_.blocks[*id].address != element.address;
  }
  const SlotUse use =
      liveness_.slot_use(frames_[element.frame], element.address).value_or(SlotUse{});
  return !use.is_written && !use.starts_object_in_use;
}

// Debug info keeps a variable for its whole scope, long after its last use. The code knows better.
WordUse SafetyCheck::use_of(const Sighting& where) const {
  if (!where.is_direct || where.local == nullptr) {
    return where.is_certain ? WordUse::certain : WordUse::possible;
  }
  const Frame& frame = frames_[where.frame];
  if (!where.is_certain) return use_if_initialized(liveness_, frame, *where.local, where.address);
  const bool is_live =
      where.address == 0
          ? (liveness_.live_registers(frame.registers.pc) & where.local->registers) != 0
          : !is_dead(liveness_, frame, *where.local, where.address);
  return is_live ? WordUse::certain : WordUse::leftover;
}

ResumeConditions SafetyCheck::finish(const Typing& typing, const std::vector<bool>& is_saved) {
  check_doubts();
  if (findings_.refuses()) {
    for (const Holding& holding : image_.holdings) check_holding(typing, holding);
    check_lost_variables(typing);
  }
  const StackWords words{program_, image_, frames_, typing};
  for (std::size_t index = 0; index < frames_.size(); ++index) {
    check_registers(typing, index);
    check_frame_words(typing, words, index);
    findings_.add_code(frames_[index].registers);
  }
  if (findings_.refuses()) check_shared_blocks(typing);
  check_untyped_blocks(typing, is_saved);
  check_suspects(is_saved);
  return findings_.take();
}

void SafetyCheck::check_library_frames() {
  const auto is_in_executable = [&](const Frame& frame) {
    return program_.executable().memory.contains(frame.registers.pc);
  };
  const auto library = std::ranges::find_if_not(frames_, is_in_executable);
  if (library == frames_.end()) return;
  const auto caller = std::find_if(library, frames_.end(), is_in_executable);
  findings_.add_offence(library_frame_offence(program_, library->registers.pc,
                                              caller == frames_.end() ? 0 : caller->registers.pc));
}

void SafetyCheck::check_doubts() {
  for (const Doubt& doubt : doubts_) {
    const auto borrowed = lent_.lower_bound(doubt.variable.begin);
    const bool is_lent =
        (borrowed != lent_.end() && doubt.variable.contains(*borrowed)) ||
        std::ranges::any_of(frames_, [&](const Frame& frame) {
          return &frame != doubt.cleared && has_live_pointer(liveness_, frame, doubt.variable);
        });
    const auto subject = [&] { return doubt.subject; };
    if (is_lent) {
      findings_.add_variable(doubt.target, subject);
    } else {
      findings_.add(doubt.target, WordUse::possible, subject);
    }
  }
}

void SafetyCheck::check_holding(const Typing& typing, const Holding& holding) {
  const auto subject = [&](const std::optional<Origin>& variable) {
    return subject_of(program_, variable, "a call", users_call(program_, holding.site, frames_));
  };
  if (holding.kind == Holding::Kind::descriptor) {
    const int descriptor = static_cast<int>(holding.handle);
    if (!refused_descriptors_.insert(descriptor).second) return;
    auto variable = variable_with_descriptor(typing, descriptor);
    if (!variable) variable = lost_file(typing);
    return findings_.add_offence(descriptor_offence(subject(variable), descriptor));
  }
  if (findings_.is_accounted_for(holding.handle)) return;
  findings_.add_offence(
      holding.kind == Holding::Kind::lock
          ? resource_offence(subject(variable_with_lock(typing, holding.handle)), Resource::lock)
          : nested_coroutine_offence(subject(variable_with_address(typing, holding.handle))),
      holding.handle);
}

void SafetyCheck::check_lost_variables(const Typing& typing) {
  for (const Origin& guard : lost_lock_guards(typing)) {
    findings_.add_offence(resource_offence(subject_of(guard), Resource::lock));
  }

  // An optimizer turns a reference to a thread_local into a new access at each use.
  for (std::size_t index = 0; index < frames_.size(); ++index) {
    const Address call = frames_[index].registers.pc;
    for (const Symbol* variable : liveness_.thread_variables_used_after(call)) {
      const std::string name = readable_name(*variable);
      if (is_internal_thread_variable(name)) continue;
      const Address offset = variable->memory.begin - program_.executable().thread_variables.begin;
      const Type* type = program_.debug_info().type_of_thread_variable(offset, call);
      const auto pointer =
          lost_pointer_into(typing.description.frames[index], type, variable->memory.size());
      if (pointer) findings_.add_offence(thread_variable_offence(subject_of(*pointer), name));
    }
  }
}

void SafetyCheck::check_shared_blocks(const Typing& typing) {
  for (const SharedBlock& shared : find_shared_blocks(program_, image_, index_, reach_)) {
    const Block& block = image_.blocks[shared.id];
    std::optional<Origin> variable;
    for_each_word(image_.stack, block.range(), [&](Address, std::uint64_t value) {
      if (!variable) variable = variable_with_address(typing, value);
    });
    findings_.add_offence(shared_block_offence(program_,
                                               variable
                                                   ? "what " + subject_of(*variable) + " points to"
                                                   : subject_of(program_, block, image_, frames_),
                                               shared.global));
  }
}

void SafetyCheck::check_registers(const Typing& typing, std::size_t index) {
  const Registers& registers = frames_[index].registers;
  const SavedRegisterSet live = liveness_.live_registers(registers.pc);
  for (std::size_t n = 0; n < saved_register_count; ++n) {
    const std::uint64_t value = registers.saved[n];
    if ((live >> n & 1) == 0 || is_replaced(value)) continue;
    if (const auto block = unreached_block(value)) reach_untyped(*block, WordUse::certain);
    if (!findings_.is_foreign(value)) continue;
    findings_.add(value, WordUse::certain, [&] {
      auto variable = variable_in_register(typing, index, n);
      if (!variable) variable = variable_with_address(typing, value);
      return subject_of(program_, variable, "a temporary", registers.pc);
    });
  }
}

void SafetyCheck::check_frame_words(const Typing& typing, const StackWords& words,
                                    std::size_t index) {
  const Frame& frame = frames_[index];
  for_each_word(frame.memory, all_addresses, [&](Address slot, std::uint64_t value) {
    // Where unwinding stopped short, any address of code may be a frame's.
    if (frame.cfa == 0 && program_.executable().memory.contains(value))
      findings_.add_code({value, 0, {}});
    const auto block = unreached_block(value);
    if (!block && (is_replaced(value) || !findings_.matters_as_word(value))) return;

    const WordUse use = words.use_of(index, slot);
    if (block) {
      if (use != WordUse::leftover) reach_untyped(*block, use);
      return;
    }
    findings_.add(value, use, [&] {
      auto variable = variable_with_address(typing, slot);
      if (!variable) variable = variable_with_address(typing, value);
      return subject_of(program_, variable, "a temporary", frame.registers.pc);
    });
  });
}

// The typed walk has reported the live pointers, so any other address is hidden or left over.
void SafetyCheck::check_integers(Range bytes, const Type* type, std::optional<BlockId> block,
                                 const Findings::Subject& subject) {
  const OutsideCandidates candidates{findings_.candidates(), most_of_heap_};
  for_each_word(bytes, candidates, [&](Address at, std::uint64_t value) {
    if (!plausible_addresses.contains(value) || !findings_.matters_as_word(value)) return;
    if (type == nullptr || !may_hide_pointer(*type, at - bytes.begin)) {
      findings_.add(value, WordUse::leftover, subject);
    } else if (!has_plain_word(*type, at - bytes.begin, !image_.coroutine_area.contains(value)) ||
               !findings_.is_foreign(value)) {
      findings_.add(value, WordUse::possible, subject);
    } else if (block) {
      suspects_.push_back({*block, at});
    } else {
      findings_.add(value, WordUse::likely, subject);
    }
  });
}

void SafetyCheck::check_untyped_blocks(const Typing& typing, const std::vector<bool>& is_saved) {
  // What is likely to be used goes first, since a block is followed only once.
  std::ranges::sort(unfollowed_, {}, &Unfollowed::use);
  while (typing.has_debug_info && !unfollowed_.empty()) {
    const Unfollowed holder = unfollowed_.back();
    unfollowed_.pop_back();
    for_each_word(holder.bytes, image_.coroutine_area, [&](Address, std::uint64_t value) {
      if (const auto block = unreached_block(value)) reach_untyped(*block, holder.use);
    });
  }
  for (BlockId id = 0; id < image_.blocks.size(); ++id) {
    if (!is_saved[id] || reach_[id] == Reach::borrowed || reach_[id] == Reach::owned) continue;
    const Block& block = image_.blocks[id];
    const bool is_left_over =
        typing.has_debug_info &&
        (reach_[id] == Reach::none || is_expired_control_block(program_, block.range()));
    const bool is_in_use = typing.has_debug_info && !is_left_over && in_use_.contains(id);
    const auto subject = [&] { return subject_of(program_, block, image_, frames_); };
    for_each_word(block.range(), findings_.candidates(), [&](Address at, std::uint64_t value) {
      if (!findings_.matters_as_word(value)) return;
      if (is_in_use && findings_.is_foreign(value) && !is_for_plain_data(block)) {
        suspects_.push_back({id, at});
      } else {
        findings_.add(value, is_left_over ? WordUse::leftover : WordUse::possible, subject);
      }
    });
    if (!is_left_over) findings_.add_unaligned_words(block.range(), subject);
  }
}

bool SafetyCheck::is_for_plain_data(const Block& block) const {
  const auto& calls = program_.debug_info().call_plan(image_.origin_of(block).site);
  if (calls.empty()) return false;
  const std::string_view function = calls.front().function;
  if (function.find("basic_string") != std::string_view::npos ||
      function.starts_with("std::string::")) {
    return true;
  }
  const Type* signature = function.ends_with("::allocate") ? calls.front().signature : nullptr;
  const Type* result = signature != nullptr ? signature->element : nullptr;
  const Type* element = result != nullptr ? result->element : nullptr;
  return element != nullptr && !element->is_traced && element->form != Form::structure &&
         !has_plain_word(*element, 0, true);
}

// Among enough numbers of the size of an address, some point into the process by chance.
void SafetyCheck::check_suspects(const std::vector<bool>& is_saved) {
  if (suspects_.empty()) return;
  constexpr std::size_t numbers_per_chance = 256;
  std::size_t numbers = 0;
  for (BlockId id = 0; id < image_.blocks.size(); ++id) {
    if (!is_saved[id]) continue;
    for_each_word(image_.blocks[id].range(), plausible_addresses, [&](Address, Address value) {
      numbers += !findings_.candidates().contains(value);
    });
  }
  const bool is_chance = numbers / numbers_per_chance >= suspects_.size();

  std::ranges::sort(spare_, {}, &Range::begin);
  for (const Suspect& suspect : suspects_) {
    // A file stream whose owner is optimized out has been reported by its descriptor.
    if (!refused_descriptors_.empty() &&
        refused_descriptors_.contains(descriptor_at(load_word(suspect.at)))) {
      continue;
    }
    const auto spare = std::ranges::upper_bound(spare_, suspect.at, {}, &Range::end);
    const WordUse use = spare != spare_.end() && spare->contains(suspect.at) ? WordUse::leftover
                        : is_chance                                          ? WordUse::possible
                                                                             : WordUse::likely;
    findings_.add(load_word(suspect.at), use, [&] {
      return subject_of(program_, image_.blocks[suspect.block], image_, frames_);
    });
  }
}

std::optional<BlockId> SafetyCheck::unreached_block(std::uint64_t value) const {
  const auto id = index_.find(value);
  return id && reach_[*id] == Reach::none ? id : std::nullopt;
}

void SafetyCheck::reach_untyped(BlockId id, WordUse use) {
  reach_[id] = use == WordUse::certain ? Reach::temporary : Reach::untyped;
  if (use >= WordUse::likely) in_use_.insert(id);
  const Range bytes = image_.blocks[id].range();
  if (!is_expired_control_block(program_, bytes)) {
    unfollowed_.push_back({bytes, std::min(use, WordUse::likely)});
  }
}

}  // namespace perdure::detail
