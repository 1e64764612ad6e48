#pragma once

#include <perdure/snapshot.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "snapshot/format/version.hpp"
#include "snapshot/format/wire.hpp"
#include "snapshot/model/image.hpp"

namespace coroutine::v1 {
class State;
}
namespace perdure::v1 {
class Safety;
class Snapshot;
}  // namespace perdure::v1

namespace perdure::detail {

/// Throws `Errc::corrupt`.
[[noreturn]] void fail_for_damage(const char* how);
/// Throws `Errc::unsupported` for a later release's format.
void require_known_version(std::uint64_t version);

/// An allocation in a snapshot.
struct SavedBlock {
  Address address = 0;
  BlockOrigin origin;
  RegionView region;

  [[nodiscard]] Range range() const { return {address, address + region.data.size()}; }
};

/// Steps through a snapshot's allocations in address order.
class SavedBlocks {
 public:
  [[gnu::always_inline]] std::optional<SavedBlock> next() {
    const auto region = regions_.next();
    if (region.has_value() == table_.empty()) {
      fail_for_damage("its regions and its block table differ in number");
    }
    if (!region) return std::nullopt;

    previous_ += take_varint(table_) * block_unit_bytes;
    const std::uint64_t generation = take_varint(table_);
    const std::uint64_t site = take_varint(table_);
    const std::uint64_t alignment_log2 = take_varint(table_);
    if (site >= sites_.size() || alignment_log2 >= 64) {
      fail_for_damage("a block has an impossible origin");
    }
    return SavedBlock{previous_,
                      {generation, sites_[site], std::uint64_t{1} << alignment_log2},
                      {region->type, region->array_length, region->data}};
  }

 private:
  friend class SavedState;
  SavedBlocks(RegionReader regions, Bytes table, std::span<const Address> sites)
      : regions_(regions), table_(table), sites_(sites) {}

  RegionReader regions_;
  Bytes table_;
  std::span<const Address> sites_;
  Address previous_ = 0;
};

/// An encoded `coroutine.v1.State` that perdure wrote. Its ranges, frames and blocks are known to
/// fit together as those of an `Image` do; its types are not checked.
class SavedState {
 public:
  /// Throws `Errc::unrecognized`, `corrupt` or `unsupported`.
  explicit SavedState(ByteBuffer encoded);
  /// For what `write_state` has just written, and said of it. Its blocks are not read again.
  SavedState(ByteBuffer encoded, const SnapshotInfo& written);
  ~SavedState();

  [[nodiscard]] Bytes encoded() const { return encoded_.bytes(); }
  [[nodiscard]] const SnapshotInfo& info() const { return info_; }
  [[nodiscard]] const Description& description() const { return description_; }

  /// Innermost first. Laid end to end, their data fills `description().stack`.
  [[nodiscard]] std::span<const RegionView> frames() const { return frames_; }
  [[nodiscard]] const RegionView& root() const { return root_; }
  [[nodiscard]] SavedBlocks blocks() const;

  [[nodiscard]] const v1::Safety& safety() const;

  // A resume needs no types, so these are parsed on first use, and may throw `Errc::corrupt`.

  /// The State without its regions, its root and its `state`, which is `header()`.
  [[nodiscard]] const coroutine::v1::State& tables() const;
  [[nodiscard]] const v1::Snapshot& header() const;

 private:
  struct WithTypes;
  enum class Search : std::uint8_t { everywhere, until_root };

  void read_head(Search search);
  void read_header(Bytes header);
  void read_stack();
  void check_blocks();
  const WithTypes& with_types() const;

  ByteBuffer encoded_;
  /// Without its `type_info`, and its `blocks`, which are `block_table_`.
  std::unique_ptr<v1::Snapshot> header_;
  Bytes block_table_;
  mutable std::mutex parsing_;
  mutable std::unique_ptr<const WithTypes> with_types_;
  Description description_;
  SnapshotInfo info_;
  std::vector<RegionView> frames_;
  RegionView root_;
  RegionReader block_regions_;
};

/// Whether `start` begins as an uncompressed State does, which is how the Go writer saves one.
bool starts_like_bare_state(Bytes start);

/// What `Snapshot` keeps from its users.
struct SnapshotAccess {
  /// Takes what `SavedState` does.
  template <class... Written>
  static Snapshot wrap(ByteBuffer encoded, const Written&... written) {
    return Snapshot{std::make_shared<const SavedState>(std::move(encoded), written...)};
  }
  static const SavedState& state(const Snapshot& snapshot) { return *snapshot.state_; }
};

}  // namespace perdure::detail
