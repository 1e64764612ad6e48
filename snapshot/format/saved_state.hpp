#pragma once

#include <perdure/snapshot.hpp>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "snapshot/format/wire.hpp"
#include "snapshot/image.hpp"

namespace coroutine::v1 {
class State;
}
namespace perdure::v1 {
class Snapshot;
}

namespace perdure::detail {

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
  std::optional<SavedBlock> next();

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
  ~SavedState();

  [[nodiscard]] Bytes encoded() const { return encoded_.bytes(); }
  [[nodiscard]] const SnapshotInfo& info() const { return info_; }
  [[nodiscard]] const Description& description() const { return description_; }

  /// Innermost first. Laid end to end, their data fills `description().stack`.
  [[nodiscard]] std::span<const RegionView> frames() const { return frames_; }
  [[nodiscard]] const RegionView& root() const { return root_; }
  [[nodiscard]] SavedBlocks blocks() const;

  /// The State without its regions, its root and its `state`, which is `header()`.
  [[nodiscard]] const coroutine::v1::State& tables() const { return *tables_; }
  [[nodiscard]] const v1::Snapshot& header() const { return *header_; }

 private:
  void parse_tables();
  void read_stack();
  void check_blocks();

  ByteBuffer encoded_;
  std::unique_ptr<coroutine::v1::State> tables_;
  std::unique_ptr<v1::Snapshot> header_;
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
  static Snapshot wrap(ByteBuffer encoded) {
    return Snapshot{std::make_shared<const SavedState>(std::move(encoded))};
  }
  static const SavedState& state(const Snapshot& snapshot) { return *snapshot.state_; }
};

}  // namespace perdure::detail
