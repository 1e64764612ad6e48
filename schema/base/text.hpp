#pragma once

#include <perdure/error.hpp>

#include <cerrno>
#include <cstdint>
#include <locale>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>

namespace perdure::detail {

/// Prints as 0x1f.
struct Hex {
  std::uint64_t value;

  friend std::ostream& operator<<(std::ostream& out, Hex hex) {
    return out << "0x" << std::hex << hex.value << std::dec;
  }
};

inline std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  return text.substr(text.empty() ? 0 : text.find_first_not_of(blanks));
}

template <class... Parts>
[[gnu::cold]] std::string concat(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(Errc code, const Parts&... parts) {
  // Qualified, since a JSON value among the parts would bring in a `concat` of its own.
  throw Error{code, detail::concat(parts...)};
}

/// Throws `Errc::io` with the parts, followed by the meaning of `errno`.
template <class... Parts>
[[noreturn, gnu::cold]] void fail_errno(const Parts&... parts) {
  const int cause = errno;
  fail(Errc::io, parts..., ": ", std::generic_category().message(cause));
}

/// Runs `operation`, and puts the parts and a colon before the message of any `Error` from it.
template <class Operation, class... Parts>
decltype(auto) explaining(Operation&& operation, const Parts&... parts) {
  try {
    return operation();
  } catch (const Error& error) {
    fail(error.code(), parts..., ": ", error.what());
  }
}

}  // namespace perdure::detail
