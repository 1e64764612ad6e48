#pragma once

// How values lie in an event: one after another, with no padding. A sequence starts with its
// length, and a variant with the number of its choice.

#include <perdure/trace_values.hpp>

#include <cstddef>
#include <cstring>

#include "schema/trace_types.hpp"

namespace perdure::detail {

/// An integer of any width is read as 8 bytes, and a short string as more, so this many must follow
/// an event.
inline constexpr std::size_t event_slack_bytes = 16;

/// The public form of an event's fields.
replay::Type type_of_fields(const std::vector<FieldDescription>& fields);

/// Sets `bytes` for a type that is not a number, once its parts have theirs.
void settle_size(replay::Type& type);

/// The start of a value's parts, and how many there are.
class Parts {
 public:
  /// For an array, a sequence, a structure or a variant, whose length or choice is readable.
  Parts(const replay::Type& type, const char* value);

  [[nodiscard]] const char* begin() const { return begin_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] const replay::Type& type(std::size_t part) const { return types_[part * stride_]; }

 private:
  const char* begin_;
  const replay::Type* types_;
  std::size_t stride_ = 0;
  std::size_t count_ = 1;
};

/// The end of the value at `at`, or null if it would be past `limit` or makes no sense.
const char* checked_end_of(const replay::Type& type, const char* at, const char* limit);

/// Like `checked_end_of`, and turns the value's numbers from the other byte order into this one.
const char* swap_bytes_of(const replay::Type& type, char* at, const char* limit);

/// The end of a value that `checked_end_of` has accepted.
const char* end_of(const replay::Type& type, const char* at);

}  // namespace perdure::detail
