#include "snapshot/capture/safety/findings.hpp"

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/carried.hpp"
#include "snapshot/capture/safety/traps.hpp"
#include "snapshot/capture/safety/wording.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_leftover_pages = 256;
/// Looking at every byte is slow.
constexpr std::uint64_t max_unaligned_block_bytes = 1024;
constexpr std::uint64_t max_unaligned_bytes = 64 * 1024;

Address page_of(Address pointer) { return align_down(pointer % all_addresses.end, page_bytes); }

}  // namespace

void Findings::add(Address value, WordUse use, const Subject& subject) {
  if (statics_.lacks(value)) {
    if (use != WordUse::leftover) statics_.add_pointer(value, subject(), use == WordUse::certain);
    return;
  }
  // Another word may have led to the same static since this one was found to matter.
  if (candidates_.executable.contains(Range{value, value})) return;
  if (use < WordUse::likely || !refuses_) {
    add_trap(value, use, subject);
  } else if (!is_accounted_for(value) && !offences_.is_full()) {
    const std::string name = subject();
    // A temporary is often computed from a variable.
    if (name.starts_with('`') || !is_near_refused(value)) {
      add_offence(pointer_offence(name, memory_.describe(value)), value);
    }
  }
}

void Findings::add_variable(Address value, const Subject& subject) {
  if (!refuses_ || candidates_.executable.contains(Range{value, value})) {
    return add(value, WordUse::certain, subject);
  }
  if (!offences_.is_full()) add_offence(pointer_offence(subject(), memory_.describe(value)), value);
}

void Findings::add_offence(std::string offence, std::uint64_t handle) {
  offences_.add(std::move(offence));
  if (handle != 0) account_for(handle);
}

bool Findings::is_near_refused(Address value) const {
  constexpr std::uint64_t near_bytes = 64;
  const auto next = refused_.lower_bound(value - near_bytes);
  return next != refused_.end() && *next <= value + near_bytes;
}

void Findings::add_zone(Address at, Address value, const Subject& subject) {
  const bool is_readable = memory_.is_foreign_word(value) && !image_.coroutine_area.contains(value);
  if (auto name = is_readable ? zone_name_at(value) : std::nullopt) {
    zones_.push_back({at, std::move(*name)});
  } else {
    add_unlikely(value, subject);
  }
}

void Findings::add_words(Range bytes, WordUse use, const Subject& subject) {
  for_each_word(bytes, candidates(), [&](Address, std::uint64_t value) {
    if (matters_as_word(value)) add(value, use, subject);
  });
}

void Findings::add_unlikely(Address value, const Subject& subject) {
  add_trap(value, WordUse::leftover, subject);
  const auto trap = traps_.find(page_of(value));
  if (trap == traps_.end() || !trap->second.cause.empty()) return;
  trap->second.cause = cause_of(value, subject);
  trap->second.is_unlikely = true;
}

void Findings::add_unaligned_words(Range bytes, const Subject& subject) {
  if (bytes.size() > max_unaligned_block_bytes || unaligned_bytes_searched_ > max_unaligned_bytes) {
    return;
  }
  unaligned_bytes_searched_ += bytes.size();
  for (Address at = bytes.begin; at + sizeof at <= bytes.end; ++at) {
    if (at % sizeof at != 0 && is_foreign(load_word(at)))
      add(load_word(at), WordUse::likely, subject);
  }
}

void Findings::add_packed_words(Range bytes, const Subject& subject) {
  const Candidates wanted = candidates();
  for (Address at = bytes.begin; at + sizeof at <= bytes.end; ++at) {
    const std::uint64_t value = load_word(at);
    if (at % sizeof at != 0 && wanted.contains(value) && matters_as_word(value)) {
      add(value, WordUse::likely, subject);
    }
  }
}

void Findings::add_trap(Address value, WordUse use, const Subject& subject) {
  const Address page = page_of(value);
  if (use == WordUse::leftover) {
    if (leftover_count_ < max_leftover_pages && traps_.try_emplace(page).second) ++leftover_count_;
    return;
  }
  if (traps_.size() >= max_trap_pages - max_leftover_pages && !traps_.contains(page)) {
    if (refuses_ && offences_.empty()) {
      add_offence(pointer_offence(concat("besides thousands of others, ", subject()),
                                  memory_.describe(value)));
    }
    return;
  }
  TrapPage& trap = traps_[page];
  if (trap.is_required()) return;
  trap.cause = cause_of(value, subject);
  trap.is_unlikely = false;
}

std::string Findings::cause_of(Address value, const Subject& subject) {
  return concat(subject(), " held an address in ", name_of(memory_.describe(value)),
                " when the snapshot was taken");
}

ResumeConditions Findings::take() {
  ResumeConditions conditions;
  statics_.finish(memory_, conditions, refuses_ ? &offences_ : nullptr);
  conditions.writer = this_process();
  conditions.imports = program_.imports().find_words(image_.stack);
  conditions.zones = std::move(zones_);
  std::optional<bool> has_room;
  for (auto& [page, trap] : traps_) {
    trap.address = page;
    trap.is_inherited = is_trapped(page);
    trap.is_of_coroutine = image_.coroutine_area.contains(page);
    if (refuses_ && trap.is_required() && !trap.is_inherited && !trap.is_of_coroutine) {
      if (!has_room) has_room = has_address_randomization();
      const auto refused = refused_.lower_bound(page);
      if (!*has_room && (refused == refused_.end() || page_of(*refused) != page)) {
        add_offence(untrappable_offence(trap.cause));
      }
    }
    conditions.traps.push_back(std::move(trap));
  }
  if (refuses_) {
    for (const std::string& offence : image_.offences) add_offence(offence);
  }
  offences_.refuse_if_any();
  return conditions;
}

}  // namespace perdure::detail
