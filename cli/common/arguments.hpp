#pragma once

// What the files that parse the command line share. They compile as one unit, which alone includes
// CLI11.

#include <CLI/CLI.hpp>
#include <perdure/error.hpp>

#include <charconv>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace perdure::detail {

/// Takes decimal digits only. CLI11's own conversion wraps "-1" around and reads "010" as octal.
template <class Number>
Number number_from(const std::string& name, const std::string& text) {
  Number number{};
  const auto* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end) {
    using Limits = std::numeric_limits<Number>;
    throw CLI::ValidationError{name, "expected a whole number from " +
                                         std::to_string(Limits::min()) + " to " +
                                         std::to_string(Limits::max()) + ", not '" + text + "'"};
  }
  return number;
}

template <class Number>
CLI::Option* add_number(CLI::App& app, const std::string& name, std::optional<Number>& number,
                        const std::string& help) {
  const auto convert = [&number, name](const std::string& text) {
    number = number_from<Number>(name, text);
  };
  return app.add_option_function<std::string>(name, convert, help)->type_name("N");
}

/// What `parse` refuses with an `Error` is wrong usage.
template <class Value>
CLI::Option* add_parsed(CLI::App& app, const std::string& name, std::optional<Value>& value,
                        Value (*parse)(std::string_view), const std::string& help) {
  const auto convert = [&value, name, parse](const std::string& text) {
    try {
      value = parse(text);
    } catch (const Error& error) {
      throw CLI::ValidationError{name, error.what()};
    }
  };
  return app.add_option_function<std::string>(name, convert, help);
}

}  // namespace perdure::detail
