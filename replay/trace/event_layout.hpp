#pragma once

#include <perdure/trace_values.hpp>

#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include "replay/trace/encoding.hpp"

namespace perdure::detail {

/// Finds where the events of one type end, looking only at the fields whose size varies.
class EventLayout {
 public:
  /// For an id that no event type has.
  EventLayout() = default;

  /// The type must outlive this.
  explicit EventLayout(const replay::EventType& type) : type_(&type) {
    for (const replay::Type& field : type.fields.parts) {
      if (field.bytes == replay::Type::varies) {
        const bool is_string = field.kind == replay::Type::Kind::string;
        varying_.push_back({std::exchange(last_bytes_, 0), is_string ? nullptr : &field});
      } else {
        last_bytes_ += static_cast<std::ptrdiff_t>(field.bytes);
      }
    }
  }

  [[nodiscard]] const replay::EventType* type() const { return type_; }

  /// The end of the fields that start at `at`, or null if it would be past `limit`.
  [[nodiscard]] const char* end_of(const char* at, const char* limit) const {
    for (const auto& [bytes_before, type] : varying_) {
      if (limit - at < bytes_before) return nullptr;
      at += bytes_before;
      at = type == nullptr ? end_of_string(at, limit) : checked_end_of(*type, at, limit);
      if (at == nullptr) return nullptr;
    }
    return limit - at < last_bytes_ ? nullptr : at + last_bytes_;
  }

 private:
  struct Varying {
    std::ptrdiff_t bytes_before;
    /// Null for a string.
    const replay::Type* type;
  };

  static const char* end_of_string(const char* at, const char* limit) {
    const auto* zero = static_cast<const char*>(std::memchr(at, '\0', limit - at));
    return zero == nullptr ? nullptr : zero + 1;
  }

  const replay::EventType* type_ = nullptr;
  std::vector<Varying> varying_;
  std::ptrdiff_t last_bytes_ = 0;
};

}  // namespace perdure::detail
