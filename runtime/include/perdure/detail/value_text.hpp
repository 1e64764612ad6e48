#pragma once

// Values as text that tells different ones apart, so that two processes can compare theirs.

#include <array>
#include <charconv>
#include <iomanip>
#include <iterator>
#include <limits>
#include <locale>
#include <optional>
#include <sstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <variant>

namespace perdure::detail {

template <class T>
void print_value(std::ostream& out, const T& value) {
  [[maybe_unused]] const char* separator = "";
  [[maybe_unused]] const auto print_element = [&](const auto& element) {
    print_value(out << separator, element);
    separator = ", ";
  };
  if constexpr (std::is_floating_point_v<T>) {
    std::array<char, 64> digits{};
    out.write(digits.data(),
              std::to_chars(digits.begin(), digits.end(), value).ptr - digits.data());
  } else if constexpr (std::is_integral_v<T>) {
    out << +value;
  } else if constexpr (std::is_same_v<T, std::string>) {
    out << std::quoted(value);
  } else if constexpr (!std::is_array_v<T> && requires { out << value; }) {
    out << value;
  } else if constexpr (std::is_enum_v<T>) {
    out << +static_cast<std::underlying_type_t<T>>(value);
  } else if constexpr (requires { std::begin(value); }) {
    out << '[';
    for (const auto& element : value) print_element(element);
    out << ']';
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    out << '(';
    std::apply([&](const auto&... elements) { (print_element(elements), ...); }, value);
    out << ')';
  } else if constexpr (requires { T{std::nullopt}.has_value(); }) {
    if (value.has_value()) print_element(*value);
    if (!value.has_value()) out << "nullopt";
  } else if constexpr (requires { std::variant_size<T>::value; }) {
    out << '#' << value.index() << ' ';
    std::visit(print_element, value);
  } else {
    static_assert(std::is_empty_v<T>,
                  "perdure: check_resumes compares values as text, so this type needs an "
                  "operator<< that prints all of it");
    out << "{}";
  }
}

template <class T>
std::string value_text(const T& value) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(std::numeric_limits<double>::max_digits10);
  print_value(out, value);
  return out.str();
}

}  // namespace perdure::detail
