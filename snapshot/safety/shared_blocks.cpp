#include "snapshot/safety/shared_blocks.hpp"

#include <algorithm>

#include "snapshot/code/module.hpp"
#include "snapshot/code/symbols.hpp"

namespace perdure::detail {
namespace {

/// The executable's variables, without the buffers and tables that would slow every snapshot.
std::vector<Range> small_globals() {
  constexpr std::uint64_t largest_bytes = 16 * 1024;
  const Range variables = own_module().variables;
  std::vector<Range> ranges{variables};
  for (const Symbol& symbol : symbols()) {
    if (symbol.memory.size() <= largest_bytes || !ranges.back().contains(symbol.memory)) continue;
    ranges.back().end = symbol.memory.begin;
    ranges.push_back({symbol.memory.end, variables.end});
  }
  return ranges;
}

}  // namespace

std::optional<SharedBlock> find_shared_block(const Image& image, const BlockIndex& index,
                                             const std::vector<Reach>& reach) {
  if (std::ranges::find(reach, Reach::part) == reach.end()) return std::nullopt;

  std::vector<SharedBlock> pending;
  std::vector<bool> seen(image.blocks.size());
  // An owner points to the start of a block. What the coroutine has wholly is its own, even if a
  // global points to it too.
  const auto follow = [&](std::uint64_t value, Address global) {
    const auto id = index.find(value);
    if (!id || image.blocks[*id].address != value || seen[*id] || reach[*id] == Reach::whole)
      return;
    seen[*id] = true;
    pending.push_back({*id, global});
  };

  static const auto& globals = *new std::vector<Range>{small_globals()};
  for (const Range range : globals) {
    for_each_word(range, image.coroutine_area,
                  [&](Address at, std::uint64_t value) { follow(value, at); });
  }
  while (!pending.empty()) {
    const SharedBlock held = pending.back();
    pending.pop_back();
    if (reach[held.id] == Reach::part) return held;
    for_each_word(image.blocks[held.id].range(), image.coroutine_area,
                  [&](Address, std::uint64_t value) { follow(value, held.global); });
  }
  return std::nullopt;
}

}  // namespace perdure::detail
