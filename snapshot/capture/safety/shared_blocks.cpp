#include "snapshot/capture/safety/shared_blocks.hpp"

#include <algorithm>
#include <set>

#include "snapshot/program/elf/symbols.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {
namespace {

/// Such a global may only watch a block. So may any in a stripped program, for all that is known.
bool may_be_plain_pointer(const Symbols& symbols, Address global) {
  const Symbol* symbol = symbols.at(global);
  return symbol == nullptr ? symbols.all().empty() : symbol->memory.size() == sizeof(Address);
}

}  // namespace

std::vector<Range> searched_globals(Program& program) {
  std::vector<Range> ranges = program.symbols().small_variables();
  ranges.push_back(program.thread_locals());
  return ranges;
}

std::vector<SharedBlock> find_shared_blocks(Program& program, const Image& image,
                                            const BlockIndex& index,
                                            const std::vector<Reach>& reach) {
  const auto may_be_shared = [](Reach how) {
    return how == Reach::borrowed || how == Reach::temporary;
  };
  if (std::ranges::none_of(reach, may_be_shared)) return {};

  std::vector<SharedBlock> pending;
  std::vector<bool> seen(image.blocks.size());
  // An owner points to the start of a block. What the coroutine owns stays its own, even if a
  // global points to it too.
  const auto follow = [&](std::uint64_t value, Address global) {
    const auto id = index.find(value);
    if (!id || image.blocks[*id].address != value || seen[*id] || reach[*id] == Reach::owned)
      return;
    seen[*id] = true;
    pending.push_back({*id, global});
  };

  for (const Range range : searched_globals(program)) {
    for_each_word(range, image.coroutine_area,
                  [&](Address at, std::uint64_t value) { follow(value, at); });
  }
  std::vector<SharedBlock> shared;
  std::set<Address> named;
  while (!pending.empty()) {
    const SharedBlock held = pending.back();
    pending.pop_back();
    const Symbol* symbol = program.symbols().at(held.global);
    const Address variable = symbol != nullptr ? symbol->memory.begin : held.global;
    if (named.contains(variable)) continue;
    if (reach[held.id] == Reach::borrowed ||
        (reach[held.id] == Reach::temporary &&
         (peek_word(held.global) != image.blocks[held.id].address ||
          !may_be_plain_pointer(program.symbols(), held.global)))) {
      shared.push_back(held);
      named.insert(variable);
      continue;
    }
    for_each_word(image.blocks[held.id].range(), image.coroutine_area,
                  [&](Address, std::uint64_t value) { follow(value, held.global); });
  }
  return shared;
}

}  // namespace perdure::detail
