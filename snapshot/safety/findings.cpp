#include "snapshot/safety/findings.hpp"

#include "schema/text.hpp"
#include "snapshot/safety/traps.hpp"
#include "snapshot/safety/wording.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_leftover_pages = 256;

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

void Findings::add_trap(Address value, WordUse use, const Subject& subject) {
  const Address page = align_down(value % all_addresses.end, page_bytes);
  if (use == WordUse::leftover) {
    if (leftover_count_ < max_leftover_pages && traps_.try_emplace(page).second) ++leftover_count_;
    return;
  }
  if (traps_.size() >= max_trap_pages - max_leftover_pages && !traps_.contains(page)) {
    if (!refuses_) return;
    refuse_pointer(concat("besides thousands of others, ", subject()), memory_.describe(value));
  }
  std::string& cause = traps_[page];
  if (!cause.empty()) return;
  cause = concat(subject(), " held an address in ", name_of(memory_.describe(value)),
                 " when the snapshot was taken");
}

ResumeConditions Findings::take() {
  ResumeConditions conditions{this_process(), statics_.take(), {}};
  for (auto& [page, cause] : traps_) {
    conditions.traps.push_back(
        {page, std::move(cause), is_trapped(page), image_.coroutine_area.contains(page)});
  }
  return conditions;
}

}  // namespace perdure::detail
