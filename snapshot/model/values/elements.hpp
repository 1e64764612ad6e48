#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "snapshot/model/values/value.hpp"

namespace perdure::detail {

/// Adjacent, readable elements of a container.
struct Run {
  Value first;
  std::uint64_t count = 0;
  /// Where the node, chunk or buffer that holds them begins.
  Address storage = 0;

  [[nodiscard]] Value operator[](std::uint64_t index) const {
    return first.part(*first.type, index * first.type->size);
  }
};

/// Goes through an array, string, view or standard container in its own order, but not through a
/// bit vector. It ends early, and never loops, if the container is garbage.
class Elements {
 public:
  Elements(Memory& memory, Value container);

  /// How many elements the container claims. A forward list does not say, and garbage may not.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }

  /// The next elements, at least one, or nothing at the end.
  std::optional<Run> next();

  /// The container contradicts itself, or leads to memory that cannot be read.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  /// The address that could not be read, or 0.
  [[nodiscard]] Address unreadable() const { return unreadable_; }

 private:
  struct Node {
    Address address;
    const std::byte* bytes;

    [[nodiscard]] Address link(std::uint64_t index) const {
      return load_word(address_of(bytes) + 8 * index);
    }
  };

  void start_deque();
  std::optional<Run> next_adjacent();
  std::optional<Run> next_in_deque();
  std::optional<Run> next_in_list();
  std::optional<Run> next_in_chain();
  std::optional<Run> next_in_tree();

  const std::byte* read(Address address, std::uint64_t size);
  std::optional<Run> run_at(Address address, std::uint64_t count, Address storage);
  Run run_in(Node node);
  std::nullopt_t give_up();

  Memory& memory_;
  Value container_;
  std::optional<std::uint64_t> size_;
  std::uint64_t delivered_ = 0;
  bool is_broken_ = false;
  Address unreadable_ = 0;

  /// The next buffer, node or slot of a deque's map, and the node that led to it.
  Address next_ = 0;
  Address previous_ = 0;
  /// The tree nodes whose left side is being visited. No balanced tree in memory is deeper.
  std::array<Node, 96> ancestors_;
  std::size_t depth_ = 0;
};

/// How many elements fit in each of a deque's chunks.
std::uint64_t deque_chunk_length(const Type& deque);

}  // namespace perdure::detail
