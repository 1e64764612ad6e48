#include "snapshot/capture/reachability.hpp"

#include <bit>
#include <bitset>

#include "snapshot/arch/memory.hpp"

namespace perdure::detail {

namespace {

constexpr std::size_t address_bytes = 6;
/// An optimized loop may keep only an address just before its array.
constexpr std::uint64_t bytes_before_block = 15;

class Marker {
 public:
  Marker(const Image& image, const BlockIndex& index, const std::vector<bool>& known)
      : image_(image), index_(index), known_(known), reached_(known) {
    reached_.resize(image.blocks.size());
    for (BlockId id = 0; id < reached_.size(); ++id) {
      if (reached_[id]) continue;
      if (unreached_count_++ == 0) wanted_.begin = image.blocks[id].address - bytes_before_block;
      wanted_.end = image.blocks[id].range().end + 1;
    }
    for (const Range extent : image.extents) {
      for (auto prefix = extent.begin >> 32; prefix <= extent.end >> 32; ++prefix) {
        heap_prefixes_.set(prefix);
      }
    }
  }

  std::vector<bool> run() && {
    follow({image_.stack.begin, image_.root.end});
    for (BlockId id = 0; id < known_.size() && unreached_count_ != 0; ++id) {
      if (known_[id]) follow(image_.blocks[id].range());
    }
    return std::move(reached_);
  }

 private:
  void follow(Range range) {
    scan(range);
    while (!pending_.empty()) {
      const BlockId block = pending_.back();
      pending_.pop_back();
      scan(image_.blocks[block].range());
    }
  }

  void scan(Range range) {
    if (unreached_count_ == 0 || range.size() < address_bytes) return;
    const Address starts_end = range.end - address_bytes + 1;

    // Sixteen starting bytes at a time, keep those whose top byte could be the heap's.
    const auto lowest = static_cast<char>(image_.extents.front().begin >> 40);
    const auto highest = static_cast<char>(image_.extents.back().end >> 40);
    Address at = range.begin;
    for (; at + 16 <= starts_end; at += 16) {
      std::uint16_t inside = bytes_between(at + address_bytes - 1, lowest, highest);
      for (; inside != 0; inside &= inside - 1) consider(at + std::countr_zero(inside));
    }
    for (; at < starts_end; ++at) consider(at);
  }

  void consider(Address location) {
    std::uint16_t prefix = 0;
    std::uint32_t rest = 0;
    std::memcpy(&prefix, pointer_to(location + sizeof rest), sizeof prefix);
    if (!heap_prefixes_[prefix]) return;
    std::memcpy(&rest, pointer_to(location), sizeof rest);
    const Address target = Address{prefix} << 32 | rest;
    if (!wanted_.contains(target)) return;

    auto block = index_.find(target);
    if (!block) block = index_.find(target + bytes_before_block);
    if (!block || reached_[*block]) return;
    reached_[*block] = true;
    --unreached_count_;
    pending_.push_back(*block);
  }

  const Image& image_;
  const BlockIndex& index_;
  const std::vector<bool>& known_;
  /// Which values the top 16 of an address's 48 bits take in this heap.
  std::bitset<1 << 16> heap_prefixes_;
  /// No address outside this leads to a block that is not known.
  Range wanted_;
  std::vector<bool> reached_;
  std::size_t unreached_count_ = 0;
  std::vector<BlockId> pending_;
};

}  // namespace

std::vector<bool> find_reachable(const Image& image, const BlockIndex& index,
                                 const std::vector<bool>& known) {
  return Marker{image, index, known}.run();
}

}  // namespace perdure::detail
