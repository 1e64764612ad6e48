#include "snapshot/inspect/snapshot_view.hpp"

#include <coroutine/v1/coroutine.pb.h>
#include <perdure/v1/snapshot.pb.h>

#include <algorithm>

#include "schema/base/text.hpp"

namespace perdure::detail::inspect {

SnapshotView::SnapshotView(const Snapshot& snapshot)
    : snapshot_(snapshot), types_(state().tables(), state().header().type_info()) {
  const Description& saved = state().description();
  if (types_.description().frames.size() != state().frames().size()) {
    fail(Errc::corrupt, "it is damaged (it has ", state().frames().size(),
         " frames, and describes ", types_.description().frames.size(), ")");
  }
  for (const RegionView& frame : state().frames()) stack_.append(frame.data);

  pieces_.reserve(snapshot.info().blocks + 2);
  for (SavedBlocks blocks = state().blocks(); const auto block = blocks.next();) {
    pieces_.push_back({block->address, block->region.data});
  }
  for (const Piece piece :
       {Piece{saved.stack.begin, stack_.bytes()}, Piece{saved.root.begin, state().root().data}}) {
    pieces_.insert(std::ranges::upper_bound(pieces_, piece.address, {}, &Piece::address), piece);
  }
}

StateSummary SnapshotView::summary() const {
  return StateSummary::of(state().tables(), state().frames().size() + state().info().blocks);
}

std::optional<Value> SnapshotView::root() {
  const std::uint32_t type = state().root().type;
  if (type % 2 != 0) return std::nullopt;
  return value_at(*this, types_.type(type / 2), state().description().root.begin);
}

std::optional<Bytes> SnapshotView::bytes_from(Address address) const {
  const auto after = std::ranges::upper_bound(pieces_, address, {}, &Piece::address);
  if (after == pieces_.begin()) return std::nullopt;
  const Piece& piece = *std::prev(after);
  if (address - piece.address > piece.bytes.size()) return std::nullopt;
  return piece.bytes.subspan(address - piece.address);
}

const std::byte* SnapshotView::find(Address address, std::uint64_t size) {
  const auto bytes = bytes_from(address);
  return bytes && size <= bytes->size() ? bytes->data() : types_.find_constant(address, size);
}

}  // namespace perdure::detail::inspect
