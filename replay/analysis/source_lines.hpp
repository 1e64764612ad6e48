#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "snapshot/program/debug/debug_info.hpp"

namespace perdure::detail {

/// What is not known is empty or 0.
struct SourceLine {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

/// Finds calls in the symbols and debug info of an executable file.
class SourceLines {
 public:
  /// Throws `Errc::io`, or `Errc::unrecognized` if it is no ELF file with a build id.
  explicit SourceLines(const std::filesystem::path& executable);

  /// In lowercase hex.
  [[nodiscard]] const std::string& build_id() const { return module_.build_id; }
  [[nodiscard]] bool has_debug_info() const { return debug_->is_present(); }

  /// The call that returns to this many bytes into the loaded executable. Where library code was
  /// inlined into the program's own, it is the program's call of the library.
  SourceLine find(std::uint64_t offset);

 private:
  /// With its link-time addresses.
  Module module_;
  std::optional<debug::DebugInfo> debug_;
};

}  // namespace perdure::detail
