#include "runtime/outside/variables/held_words.hpp"

#include <array>
#include <bit>
#include <memory_resource>
#include <set>

#include "runtime/memory/heap.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {
namespace {

/// The live block that begins at `pointer`, which may be any word, or else an empty range.
Range block_beginning_at(Address pointer, Range executable, const Heap& heap) {
  if (pointer % default_alignment != 0) return {};
  const Range extent = heap.extent_at(pointer);
  const Address header = pointer - slot_header_bytes;
  if (!extent.contains(header)) return {};
  const auto slot =
      std::bit_cast<Slot>(std::array{peek_word(header), peek_word(header + sizeof header)});
  if (!slot.live || !executable.contains(slot.link)) return {};
  const Extent& own = *pointer_to<Extent>(extent.begin);
  const bool is_large = address_of(own.large_block) == header;
  const Range block{pointer, pointer + (is_large ? own.large_block_size : slot.size)};
  return extent.contains(block) ? block : Range{};
}

void add_word(std::vector<Address>& words, Address word) {
  if (words.empty() || words.back() != word) words.push_back(word);
}

}  // namespace

std::vector<Address> words_of_body(Range executable, Range root, Heap& heap) {
  std::vector<Address> words;
  const auto add = [&](Address, Address word) { add_word(words, word); };
  for_each_word(root, executable, add);
  if (heap.used_bytes() == 0) return words;
  Image image;
  heap.describe(image);
  for (const Block& block : image.blocks) for_each_word(block.range(), executable, add);
  return words;
}

std::vector<Address> words_of_value(Range executable, Range value, const Heap& heap) {
  std::vector<Address> words;
  // Most values have a few blocks, and sending one should not allocate.
  std::array<std::byte, 512> room{};
  std::pmr::monotonic_buffer_resource memory{room.data(), room.size(),
                                             std::pmr::new_delete_resource()};
  std::pmr::vector<Range> pending{&memory};
  std::pmr::set<Address> seen{&memory};
  for (Range next = value;; pending.pop_back()) {
    for_each_word(next, executable, [&](Address, Address word) { add_word(words, word); });
    for_each_word(next, coroutine_area(), [&](Address, Address word) {
      const Range block = block_beginning_at(word, executable, heap);
      if (block.size() != 0 && seen.insert(word).second) pending.push_back(block);
    });
    if (pending.empty()) return words;
    next = pending.back();
  }
}

}  // namespace perdure::detail
