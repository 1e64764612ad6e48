#pragma once

// Finds the conversions to and from JSON that change a value. Each check throws `Error` with
// `Errc::invalid_argument`, and names the type.

#include <perdure/detail/value_traits.hpp>

#include <concepts>
#include <memory>
#include <typeinfo>

namespace perdure::detail {

/// Refuses JSON that its type does not read as it is written: a number that does not fit, or a
/// value for which it has only a default. `convert` reads JSON as the type, and writes that again.
void require_faithful_reading(const Json& given, Json (*convert)(const Json&),
                              const std::type_info& type);
/// Compares the two member by member, as far as the debug info can read them.
void require_same_members(const void* value, const void* read_back, TypeProbe probe,
                          const std::type_info& type);
[[noreturn]] void fail_as_other_enumerator(const std::type_info& type, std::int64_t number,
                                           const Json& json);
[[noreturn]] void fail_as_unequal(const std::type_info& type);
[[noreturn]] void fail_as_empty_optional(const std::type_info& type);

/// Converts to a `T`, and not to its bases.
template <class T>
struct Exactly {
  template <std::same_as<T> Same>
  operator const Same&() const;
};

/// Whether `==` was written for this very class. That of a base would miss members, and that of a
/// template may be declared and yet not compile.
template <class T>
constexpr bool has_own_equality() {
  if constexpr (is_class_template<T>) {
    return false;
  } else {
    const bool is_member = requires { static_cast<bool (T::*)(const T&) const>(&T::operator==); };
    const bool is_free = requires(Exactly<T> value) { operator==(value, value); };
    return is_member || is_free;
  }
}

/// Reads back what a conversion of the user's own has written.
template <class T>
void require_own_round_trip(const T& value, const Json* written) {
  std::optional<T> read_back;
  Json json;
  try {
    if (written == nullptr) written = &(json = Json(value));
    read_back.emplace(written->get<T>());
  } catch (...) {
    // Whoever does read it as this type is told so.
    return;
  }
  if constexpr (std::is_enum_v<T>) {
    if (*read_back != value) {
      fail_as_other_enumerator(typeid(T), static_cast<std::int64_t>(value), *written);
    }
  } else {
    require_same_members(std::addressof(value), std::addressof(*read_back), probe_for<T>(),
                         typeid(T));
    if constexpr (has_own_equality<T>()) {
      // An `==` that compares addresses, as of a `shared_ptr`, tells any two copies apart.
      if (!(*read_back == value) && *read_back == written->get<T>()) fail_as_unequal(typeid(T));
    }
  }
}

/// Refuses a value that would not come back from its JSON as it is, which may be `written` already.
template <class T>
void require_round_trip(const T& value, const Json* written = nullptr) {
  constexpr bool may_lose = requires { T::perdure_may_lose_members; };
  if constexpr (is_text<T> || nlohmann::detail::is_basic_json<T>::value || may_lose) {
    return;
  } else if constexpr (Optional<T>) {
    if (!value.has_value()) return;
    if constexpr (has_to_json<T>) {
      if (Json(value).is_null()) fail_as_empty_optional(typeid(T));
    }
    require_round_trip(*value);
  } else if constexpr (is_tuple<T>) {
    std::apply([](const auto&... parts) { (require_round_trip(parts), ...); }, value);
  } else if constexpr (std::is_enum_v<T> || std::is_class_v<T>) {
    if constexpr (Container<T>) {
      for (const auto& element : value) require_round_trip(element);
    }
    if constexpr (!is_only_elements<T>) {
      if constexpr (has_to_json<T> && has_from_json<T> && std::is_move_constructible_v<T>) {
        require_own_round_trip(value, written);
      }
    }
  }
}

}  // namespace perdure::detail
