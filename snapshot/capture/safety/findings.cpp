#include "snapshot/capture/safety/findings.hpp"

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/traps.hpp"
#include "snapshot/capture/safety/wording.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_leftover_pages = 256;
/// Looking at every byte is slow, and only explains a crash.
constexpr std::uint64_t max_unaligned_block_bytes = 1024;
constexpr std::uint64_t max_unaligned_bytes = 64 * 1024;

Address page_of(Address pointer) { return align_down(pointer % all_addresses.end, page_bytes); }

}  // namespace

void Findings::add(Address value, WordUse use, const Subject& subject) {
  if (statics_.lacks(value)) {
    if (use != WordUse::leftover) statics_.add_pointer(value, subject());
  } else if (use == WordUse::certain && refuses_) {
    refuse_pointer(subject(), memory_.describe(value));
  } else {
    add_trap(value, use, subject);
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
    if (at % sizeof at != 0 && is_foreign(load_word(at))) add_unlikely(load_word(at), subject);
  }
}

void Findings::add_packed_words(Range bytes, const Subject& subject) {
  const Candidates wanted = candidates();
  for (Address at = bytes.begin; at + sizeof at <= bytes.end; ++at) {
    const std::uint64_t value = load_word(at);
    if (at % sizeof at != 0 && wanted.contains(value) && matters_as_word(value)) {
      add(value, WordUse::possible, subject);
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
    if (!refuses_) return;
    refuse_pointer(concat("besides thousands of others, ", subject()), memory_.describe(value));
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
  ResumeConditions conditions{
      this_process(), statics_.take(), {}, program_.imports().find_words(image_.stack)};
  for (auto& [page, trap] : traps_) {
    trap.address = page;
    trap.is_inherited = is_trapped(page);
    trap.is_of_coroutine = image_.coroutine_area.contains(page);
    conditions.traps.push_back(std::move(trap));
  }
  return conditions;
}

}  // namespace perdure::detail
