#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perdure::detail {

/// A library whose interface promises more than its machine code shows.
struct KnownLibrary {
  enum class Kind : std::uint8_t {
    /// Part of the platform. Its releases keep their layouts, and its calls are not followed.
    system,
    /// It keeps pools, caches and statistics that no result depends on, and a few settings.
    calculator,
    /// The same, and the objects that the process has made with it are only written to.
    logger,
  };

  std::string_view prefix;
  Kind kind = Kind::calculator;
  /// The functions that change a setting have one of these in their names.
  std::array<std::string_view, 4> setters{};
  /// perdure itself takes the addresses of its functions, so every program would pay to follow
  /// them.
  bool serves_runtime = false;

  [[nodiscard]] bool is_setter(std::string_view function) const;
};

/// By its soname. Null for most.
const KnownLibrary* known_library(std::string_view name);

}  // namespace perdure::detail
