#include "snapshot/capture/safety/carried.hpp"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <set>

#include "snapshot/capture/safety/traps.hpp"

namespace perdure::detail {

std::optional<CarriedStatic> carry(const Initialization& initialization, LazyUses& uses,
                                   ProcessMemory& memory, std::uint64_t max_bytes) {
  if (!initialization.changes) return std::nullopt;
  const auto& variables = uses.whole_effect_of(initialization);
  if (!variables) return std::nullopt;
  std::uint64_t words = 0;
  for (const Range variable : *variables) words += initialization.changes_in(variable).size();
  if (words * sizeof(Address) > max_bytes) return std::nullopt;

  CarriedStatic carried{{initialization.kind, initialization.flag, initialization.code}, {}};
  for (const Range variable : *variables) {
    for (const ChangedWord& word : initialization.changes_in(variable)) {
      const std::uint64_t mask = word.mask_of(variable);
      const bool is_address =
          mask == UINT64_MAX && !variable.contains(Range{word.after, word.after}) &&
          (memory.is_coroutines(word.after) || memory.is_foreign_word(word.after) ||
           uses.data().target_of(word.after) != nullptr);
      if (is_address || (word.before & mask) != 0 ||
          ((peek_word(word.address) ^ word.after) & mask) != 0) {
        return std::nullopt;
      }
      const Range part = word.part_of(variable);
      if (carried.pieces.empty() || carried.pieces.back().memory().end != part.begin) {
        carried.pieces.push_back({part.begin, {}});
      }
      carried.pieces.back().bytes.append(
          pointer_to<const char>(address_of(&word.after) + (part.begin - word.address)),
          part.size());
    }
  }
  return carried;
}

bool has_room_for(const CarriedStatic& carried) {
  return std::ranges::all_of(carried.pieces, [](const CarriedStatic::Piece& piece) {
    return std::ranges::all_of(bytes_in(piece.memory()),
                               [](std::byte byte) { return byte == std::byte{0}; });
  });
}

std::optional<std::string> zone_name_at(Address address) {
  if (is_trapped(address)) return std::nullopt;
  std::string name;
  for (Address at = address; name.size() <= max_zone_name_bytes; ++at) {
    if (at != address && at % page_bytes == 0) break;
    const std::uint64_t word = peek_word(align_down(at, sizeof at));
    const auto letter = pointer_to<const unsigned char>(address_of(&word))[at % sizeof at];
    if (letter == 0) return name;
    if (std::isgraph(letter) == 0) break;
    name += static_cast<char>(letter);
  }
  return std::nullopt;
}

void replace_zone_names(std::span<const ZoneName> words) {
  if (words.empty()) return;
  struct Names {
    std::mutex mutex;
    std::set<std::string> all;
  };
  static Names& names = *new Names;
  const std::lock_guard lock{names.mutex};
  for (const ZoneName& zone : words) {
    const char* copy = names.all.insert(zone.name).first->c_str();
    std::memcpy(pointer_to(zone.address), &copy, sizeof copy);
  }
}

}  // namespace perdure::detail
