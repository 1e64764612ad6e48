#pragma once

#include <perdure/snapshot.hpp>

#include <optional>
#include <vector>

#include "snapshot/format/saved_state.hpp"
#include "snapshot/format/type_tables.hpp"
#include "snapshot/inspect/summary.hpp"
#include "snapshot/model/values/value.hpp"

namespace perdure::detail::inspect {

/// A snapshot as typed memory, without its executable.
class SnapshotView final : public Memory {
 public:
  /// Throws `Errc::corrupt` or `unsupported` if the snapshot's types are unusable.
  explicit SnapshotView(const Snapshot& snapshot);

  [[nodiscard]] const SavedState& state() const { return SnapshotAccess::state(snapshot_); }
  [[nodiscard]] const TypeTables& types() const { return types_; }
  [[nodiscard]] StateSummary summary() const;

  /// The object that holds the body and its arguments, if its type is known.
  std::optional<Value> root();

  /// From `address` to the end of the stack, root or allocation that it lies in.
  [[nodiscard]] std::optional<Bytes> bytes_from(Address address) const;

  const std::byte* find(Address address, std::uint64_t size) override;
  const Type* class_of(Address vtable) override { return types_.class_of(vtable); }
  const Code* code_at(Address address) override { return types_.code_at(address); }

 private:
  struct Piece {
    Address address;
    Bytes bytes;
  };

  Snapshot snapshot_;
  TypeTables types_;
  /// The frames end to end, as they were in memory.
  ByteBuffer stack_;
  /// In address order.
  std::vector<Piece> pieces_;
};

}  // namespace perdure::detail::inspect
