#pragma once

// Paths to a part of a variable, such as `index["word"].count`, `rows[3]` or `*head->next`.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/inspect/shown.hpp"

namespace perdure::detail::inspect {

struct PathStep {
  enum class Kind : std::uint8_t { member, subscript, dereference };

  Kind kind = Kind::member;
  /// A member's name, or what stands between the brackets.
  std::string text;
  /// The path up to this step, for messages.
  std::string_view from;

  /// The subscript, if it is a position: `#3`, or also `3` unless the container has keys.
  [[nodiscard]] std::optional<std::uint64_t> position(bool has_keys) const;
  /// Whether the subscript spells this key.
  [[nodiscard]] bool names(const Shown& key) const;

  // These throw `Errc::invalid_argument`.
  [[noreturn]] void refuse(std::string_view why) const;
  [[noreturn]] void refuse_member(const std::vector<std::string>& members) const;
  [[noreturn]] void refuse_subscript(std::optional<std::uint64_t> size) const;
};

/// The first step is a member or a subscript. The steps refer to `path`. Throws
/// `Errc::invalid_argument`.
std::vector<PathStep> parse_path(std::string_view path);

/// "a, b, c", without repeats, and cut short if there are very many.
std::string list_of(const std::vector<std::string>& names);

}  // namespace perdure::detail::inspect
