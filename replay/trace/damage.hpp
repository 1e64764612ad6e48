#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "schema/base/text.hpp"

namespace perdure::detail {

/// An `Error` about one place in one of a trace's files.
template <class... Parts>
Error error_at(Errc code, const std::filesystem::path& file, std::uint64_t offset,
               const Parts&... parts) {
  return {code, concat("cannot read the trace file ", file, " at offset ", offset, ": ", parts...)};
}

template <class... Parts>
[[noreturn]] void fail_at(Errc code, const std::filesystem::path& file, std::uint64_t offset,
                          const Parts&... parts) {
  throw error_at(code, file, offset, parts...);
}

/// The first few places that could not be read, kept to be reported after all that could.
class DamageLog {
 public:
  void add(const Error& error);

  /// One error that names them all, and has the first one's code.
  [[nodiscard]] std::optional<Error> error() const;

 private:
  std::vector<Error> first_;
  bool has_more_ = false;
};

}  // namespace perdure::detail
