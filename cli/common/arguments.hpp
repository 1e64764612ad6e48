#pragma once

// What the files that parse the command line share. They compile as one unit, which alone includes
// CLI11.

#include <CLI/CLI.hpp>
#include <perdure/error.hpp>

#include <charconv>
#include <functional>
#include <limits>
#include <memory>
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

/// An option or positional argument whose text goes to `take`. An `Error` from it is wrong usage.
inline CLI::Option* add_text(CLI::App& app, const std::string& name, const std::string& type,
                             const std::string& help,
                             std::function<void(const std::string&)> take) {
  const auto checked = [name, take = std::move(take)](const std::string& text) {
    try {
      take(text);
    } catch (const Error& error) {
      throw CLI::ValidationError{name, error.what()};
    }
  };
  return app.add_option_function<std::string>(name, checked, help)->type_name(type);
}

template <class Target, class Value>
CLI::Option* add_value(CLI::App& app, const std::string& name, const std::string& type,
                       Target& target, Value (*parse)(std::string_view), const std::string& help) {
  return add_text(app, name, type, help,
                  [&target, parse](const std::string& text) { target = parse(text); });
}

/// `target` is a number, or an optional one.
template <class Target>
CLI::Option* add_number(CLI::App& app, const std::string& name, Target& target,
                        const std::string& help) {
  using Number = typename decltype(std::optional{target})::value_type;
  return add_text(app, name, "N", help, [&target, name](const std::string& text) {
    target = number_from<Number>(name, text);
  });
}

template <class Parsed>
struct Subcommand {
  CLI::App& app;
  Parsed& command;
};

/// The command lives as long as `parent`, and runs once `check` has passed it.
template <class Parsed>
Subcommand<Parsed> add_subcommand(CLI::App& parent, const std::string& name,
                                  const std::string& help, const std::vector<std::string>& examples,
                                  void (*check)(const CLI::App&, const Parsed&) = nullptr) {
  CLI::App& app = *parent.add_subcommand(name, help);
  std::string footer = "Examples:";
  for (const std::string& example : examples) {
    footer.append("\n  perdure ")
        .append(parent.get_name())
        .append(" ")
        .append(name)
        .append(" ")
        .append(example);
  }
  app.footer(footer);
  const auto command = std::make_shared<Parsed>();
  app.callback([&app, command, check] {
    if (check != nullptr) check(app, *command);
    command->run();
  });
  return {app, *command};
}

}  // namespace perdure::detail
