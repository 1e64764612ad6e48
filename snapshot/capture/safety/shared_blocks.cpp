#include "snapshot/capture/safety/shared_blocks.hpp"

#include <link.h>

#include <algorithm>
#include <span>

#include "snapshot/program/code/module.hpp"
#include "snapshot/program/code/symbols.hpp"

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

/// The executable's `thread_local`s on this thread.
Range own_thread_locals() {
  Range found;
  // The first object is the program itself.
  const auto visit = [](dl_phdr_info* program, std::size_t, void* result) {
    const Address begin = address_of(program->dlpi_tls_data);
    for (const Elf64_Phdr& part : std::span{program->dlpi_phdr, program->dlpi_phnum}) {
      if (part.p_type == PT_TLS) *static_cast<Range*>(result) = {begin, begin + part.p_memsz};
    }
    return 1;
  };
  ::dl_iterate_phdr(visit, &found);
  return found;
}

/// Such a global may only watch a block. So may any in a stripped program, for all that is known.
bool may_be_plain_pointer(Address global) {
  const Symbol* symbol = symbol_at(global);
  return symbol == nullptr ? symbols().empty() : symbol->memory.size() == sizeof(Address);
}

}  // namespace

std::vector<Range> searched_globals() {
  static const auto& globals = *new std::vector<Range>{small_globals()};
  std::vector<Range> ranges = globals;
  ranges.push_back(own_thread_locals());
  return ranges;
}

std::optional<SharedBlock> find_shared_block(const Image& image, const BlockIndex& index,
                                             const std::vector<Reach>& reach) {
  const auto may_be_shared = [](Reach how) {
    return how == Reach::borrowed || how == Reach::temporary;
  };
  if (std::ranges::none_of(reach, may_be_shared)) return std::nullopt;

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

  for (const Range range : searched_globals()) {
    for_each_word(range, image.coroutine_area,
                  [&](Address at, std::uint64_t value) { follow(value, at); });
  }
  while (!pending.empty()) {
    const SharedBlock held = pending.back();
    pending.pop_back();
    if (reach[held.id] == Reach::borrowed) return held;
    if (reach[held.id] == Reach::temporary &&
        (peek_word(held.global) != image.blocks[held.id].address ||
         !may_be_plain_pointer(held.global))) {
      return held;
    }
    for_each_word(image.blocks[held.id].range(), image.coroutine_area,
                  [&](Address, std::uint64_t value) { follow(value, held.global); });
  }
  return std::nullopt;
}

}  // namespace perdure::detail
