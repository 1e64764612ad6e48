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
    /// The same, and it changes the objects that it hands out from those pools and caches.
    pool,
    /// A calculator if the executable calls it. Calls through other libraries are compared in full.
    direct,
    /// The same, but for what `Hdf5Handles` follows.
    hdf5,
    /// A calculator, and the objects that the process has made with it are only written to.
    logger,
  };

  std::string_view prefix;
  Kind kind = Kind::calculator;
  /// The functions that change a setting have one of these in their names.
  std::array<std::string_view, 5> setters{};
  /// perdure itself takes the addresses of its functions, so every program would pay to follow
  /// them.
  bool serves_runtime = false;
  /// The same for the functions that report its caches or flags. In a process that imports one,
  /// results do depend on those.
  std::array<std::string_view, 5> readers{};

  [[nodiscard]] bool is_setter(std::string_view function) const;
  [[nodiscard]] bool is_reader(std::string_view function) const;
  [[nodiscard]] bool needs_direct_call() const {
    return kind == Kind::direct || kind == Kind::hdf5;
  }
};

/// By its soname. Null for most.
const KnownLibrary* known_library(std::string_view name);

}  // namespace perdure::detail
