#include "snapshot/model/values/elements.hpp"

#include <algorithm>
#include <bit>

namespace perdure::detail {
namespace {

// The words of libstdc++'s containers from their anchor, and of their nodes from their start.
namespace deque_word {
constexpr std::uint64_t first = 2, first_chunk = 3, first_slot = 5;
constexpr std::uint64_t end = 6, last_chunk = 7, last_slot = 9;
}  // namespace deque_word
namespace list_word {
constexpr std::uint64_t next = 0, previous = 1, size = 2;
}
namespace tree_word {
constexpr std::uint64_t parent = 1, left = 2, right = 3, size = 4;
}
namespace hash_word {
constexpr std::uint64_t first = 2, size = 3;
}

}  // namespace

std::uint64_t deque_chunk_length(const Type& deque) {
  return std::max<std::uint64_t>(512 / deque.element->size, 1);
}

Elements::Elements(Memory& memory, Value container) : memory_(memory), container_(container) {
  const Type& type = *container.type;
  switch (type.form) {
    case Form::array:
      size_ = type.length;
      break;
    case Form::deque:
      start_deque();
      break;
    case Form::list:
      size_ = container.anchored(list_word::size);
      next_ = container.anchored(list_word::next);
      previous_ = container.address + type.anchor;
      break;
    case Form::forward_list:
      next_ = container.anchored(0);
      break;
    case Form::hash_table:
      size_ = container.anchored(hash_word::size);
      next_ = container.anchored(hash_word::first);
      break;
    case Form::tree:
      size_ = container.anchored(tree_word::size);
      next_ = container.anchored(tree_word::parent);
      previous_ = container.address + type.anchor;
      break;
    default:
      if (const auto extent =
              type.form == Form::bit_vector ? std::nullopt : read_extent(container)) {
        size_ = extent->count;
        next_ = extent->address;
      } else {
        give_up();
      }
  }
}

std::optional<Run> Elements::next() {
  if (is_broken_ || delivered_ == size_) return std::nullopt;
  switch (container_.type->form) {
    case Form::deque:
      return next_in_deque();
    case Form::list:
      return next_in_list();
    case Form::forward_list:
    case Form::hash_table:
      return next_in_chain();
    case Form::tree:
      return next_in_tree();
    default:
      return next_adjacent();
  }
}

std::optional<Run> Elements::next_adjacent() {
  const Type& type = *container_.type;
  if (type.form != Form::array) return run_at(next_, size_.value_or(0), next_);
  delivered_ = type.length;
  return Run{container_.part(*type.element, 0), type.length, container_.address};
}

void Elements::start_deque() {
  const std::uint64_t element_size = container_.type->element->size;
  const std::uint64_t chunk_length = deque_chunk_length(*container_.type);
  const auto distance = [&](std::uint64_t from, std::uint64_t to) {
    return container_.anchored(to) - container_.anchored(from);
  };
  const std::uint64_t skipped = distance(deque_word::first_chunk, deque_word::first) / element_size;
  const std::uint64_t in_last = distance(deque_word::last_chunk, deque_word::end) / element_size;
  const std::uint64_t slot_bytes = distance(deque_word::first_slot, deque_word::last_slot);
  next_ = container_.anchored(deque_word::first_slot);
  if (skipped >= chunk_length || in_last >= chunk_length || read(next_, slot_bytes) == nullptr ||
      slot_bytes / 8 * chunk_length + in_last < skipped) {
    give_up();
    return;
  }
  size_ = slot_bytes / 8 * chunk_length + in_last - skipped;
}

std::optional<Run> Elements::next_in_deque() {
  const std::byte* slot = read(next_, 8);
  if (slot == nullptr) return std::nullopt;
  next_ += 8;
  const Address chunk = load_word(address_of(slot));
  const Address first = delivered_ == 0 ? container_.anchored(deque_word::first) : chunk;
  const std::uint64_t skipped = (first - chunk) / container_.type->element->size;
  const std::uint64_t chunk_length = deque_chunk_length(*container_.type);
  if (skipped >= chunk_length) return give_up();
  return run_at(first, std::min(chunk_length - skipped, size_.value_or(0) - delivered_), chunk);
}

// Each node must point back to the one before, so the only cycle is the one through the header.
std::optional<Run> Elements::next_in_list() {
  if (next_ == container_.address + container_.type->anchor) return give_up();
  const Node node{next_, read(next_, container_.type->node->size)};
  if (node.bytes == nullptr || node.link(list_word::previous) != previous_) return give_up();
  previous_ = next_;
  next_ = node.link(list_word::next);
  return run_in(node);
}

// Brent's method: a cycle comes back to the node that was marked at the last power of two.
std::optional<Run> Elements::next_in_chain() {
  if (next_ == 0 && !size_) return std::nullopt;
  if (next_ == previous_) return give_up();
  const Node node{next_, read(next_, container_.type->node->size)};
  if (node.bytes == nullptr) return std::nullopt;
  if (std::has_single_bit(delivered_ + 1)) previous_ = next_;
  next_ = node.link(0);
  return run_in(node);
}

// Each node must point back to its parent and have two different children, so none comes twice.
std::optional<Run> Elements::next_in_tree() {
  while (next_ != 0) {
    if (next_ == container_.address + container_.type->anchor) return give_up();
    const Node node{next_, read(next_, container_.type->node->size)};
    if (node.bytes == nullptr || node.link(tree_word::parent) != previous_ ||
        depth_ == ancestors_.size()) {
      return give_up();
    }
    ancestors_[depth_++] = node;
    __builtin_prefetch(pointer_to(node.link(tree_word::right)));
    previous_ = next_;
    next_ = node.link(tree_word::left);
    if (next_ != 0 && next_ == node.link(tree_word::right)) return give_up();
  }
  if (depth_ == 0) return give_up();
  const Node node = ancestors_[--depth_];
  previous_ = node.address;
  next_ = node.link(tree_word::right);
  return run_in(node);
}

const std::byte* Elements::read(Address address, std::uint64_t size) {
  const std::byte* bytes = memory_.find(address, size);
  if (bytes == nullptr) {
    unreadable_ = address;
    give_up();
  }
  return bytes;
}

std::optional<Run> Elements::run_at(Address address, std::uint64_t count, Address storage) {
  const Type& element = *container_.type->element;
  std::uint64_t size = 0;
  if (__builtin_mul_overflow(count, element.size, &size)) return give_up();
  const std::byte* bytes = read(address, size);
  if (bytes == nullptr) return std::nullopt;
  delivered_ += count;
  return Run{{&element, address, bytes}, count, storage};
}

Run Elements::run_in(Node node) {
  const Type& type = *container_.type;
  ++delivered_;
  return {Value{type.node, node.address, node.bytes}.part(*type.element, type.payload), 1,
          node.address};
}

std::nullopt_t Elements::give_up() {
  is_broken_ = true;
  return std::nullopt;
}

}  // namespace perdure::detail
