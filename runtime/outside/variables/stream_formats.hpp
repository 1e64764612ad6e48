#pragma once

#include <array>
#include <cstddef>
#include <ios>
#include <locale>
#include <string>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::v1 {
class VariableUse;
}

namespace perdure::detail {

/// They are `std::cout`, `std::cerr`, `std::clog` and `std::cin`.
constexpr std::size_t standard_stream_count = 4;
Range stream_at(std::size_t index);

/// Carries the precision, flags, width and fill of the standard streams that a coroutine uses. Any
/// line of a log may set those, so they are no reason to refuse a snapshot.
class StreamFormats {
 public:
  /// `used` has a bit for each stream.
  void add(unsigned used);

  /// Called around each stretch that the coroutine runs.
  void enter();
  void leave();

  /// Adds to `offences` what cannot be carried.
  void save(v1::VariableUse& saved, std::vector<std::string>& offences) const;
  void restore(const v1::VariableUse& saved);

 private:
  struct Format {
    std::ios::fmtflags flags{};
    std::streamsize precision = 0;
    std::streamsize width = 0;
    char fill = 0;

    static Format of(const std::ios& stream);
    friend bool operator==(const Format&, const Format&) = default;
  };
  struct Stream {
    bool is_used = false;
    /// As the coroutine last found it, or left it.
    Format format;
    std::locale locale;
  };

  std::array<Stream, standard_stream_count> streams_;
};

}  // namespace perdure::detail
