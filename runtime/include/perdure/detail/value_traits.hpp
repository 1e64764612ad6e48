#pragma once

// What the compiler can tell about a task's values.

#include <perdure/detail/crossing.hpp>

#include <nlohmann/json.hpp>

#include <chrono>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

namespace google::protobuf {
class Message;
}

namespace perdure::detail {

using Json = nlohmann::json;

template <class T>
constexpr bool is_message = std::is_base_of_v<google::protobuf::Message, T>;

template <class T>
constexpr bool has_to_json = std::is_constructible_v<Json, const T&>;

template <class T>
constexpr bool has_from_json = !aliases<T> && requires(const Json& json) {
  json.get<T>();
};

template <class T, template <class...> class Template>
constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
constexpr bool is_tuple = is_instance<T, std::tuple> || is_instance<T, std::pair>;

template <class T>
constexpr bool is_text = false;
template <class Traits, class Allocator>
inline constexpr bool is_text<std::basic_string<char, Traits, Allocator>> = true;

template <class T>
constexpr bool is_class_template = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_class_template<Template<Arguments...>> = true;

/// `std::optional`, or a template that is made like it.
template <class T>
concept Optional = is_class_template<T> && requires(T& optional) {
  typename T::value_type;
  optional.has_value();
  optional.reset();
  *optional;
};

/// A container of the standard library, or one that is made like them.
template <class T>
concept Container = !nlohmann::detail::is_basic_json<T>::value && requires(const T& container) {
  typename T::size_type;
  container.begin() != container.end();
  requires std::is_same_v < std::remove_cvref_t<decltype(*container.begin())>,
  typename T::value_type > ;
  requires !std::is_same_v<typename T::value_type, T>;
};

template <class T>
constexpr bool is_fixed_array = requires {
  std::tuple_size<T>::value;
};

/// A class may derive from a container, or pose as one, and have more members.
template <class T>
constexpr bool is_only_elements = Container<T> && (is_class_template<T> || is_fixed_array<T>);

/// The address of a function whose debug info leads to a type.
enum class TypeProbe : std::uintptr_t {};

template <class T>
const void* type_probe(const T* /*value*/) {
  // With a variable of its own, it cannot be merged with the probe of another type.
  static char unique;
  return &unique;
}

template <class T>
TypeProbe probe_for() {
  return TypeProbe{reinterpret_cast<std::uintptr_t>(&type_probe<T>)};
}

}  // namespace perdure::detail
