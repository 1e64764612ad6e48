#pragma once

#include <optional>
#include <string_view>

#include "snapshot/model/block_index.hpp"
#include "snapshot/model/values/value.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

/// A suspended coroutine of this process. Whatever it says about the executable it also notes in a
/// description, so that a reader of the snapshot gets the same answers.
class LiveMemory final : public Memory {
 public:
  LiveMemory(Program& program, const Image& image, const BlockIndex& index, TypedDescription& notes)
      : executable_(program.executable()),
        debug_info_(program.debug_info()),
        image_(image),
        index_(index),
        notes_(notes) {}

  const std::byte* find(Address address, std::uint64_t size) override;
  const Type* class_of(Address vtable) override;
  const Code* code_at(Address address) override;

  [[nodiscard]] const Image& image() const { return image_; }
  [[nodiscard]] debug::DebugInfo& debug_info() const { return debug_info_; }

  [[nodiscard, gnu::always_inline]] std::optional<BlockId> block_at(Address address) const {
    return index_.find(address);
  }

  /// Notes the C string at `address`, if it is a literal.
  void note_literal(Address address);
  /// Joins the noted constants that overlap. Call it last.
  void finish();

 private:
  void note_constant(std::string_view bytes);

  const Module& executable_;
  debug::DebugInfo& debug_info_;
  const Image& image_;
  const BlockIndex& index_;
  TypedDescription& notes_;
};

}  // namespace perdure::detail
