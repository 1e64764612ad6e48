#pragma once

// Which values may cross between a coroutine and its caller. They cross by a copy, so a type
// qualifies if a copy shares nothing with the original.

#include <array>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace perdure::detail {

template <class T>
struct Aliases
    : std::bool_constant<std::is_reference_v<T> ||
                         (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>)> {
};

template <class T>
constexpr bool aliases = Aliases<std::remove_cv_t<T>>::value;

// A container, tuple, optional or variant aliases if anything in it does.
template <template <class...> class Template, class... Arguments>
struct Aliases<Template<Arguments...>> : std::bool_constant<(aliases<Arguments> || ...)> {};
template <class T, std::size_t size>
struct Aliases<std::array<T, size>> : std::bool_constant<aliases<T>> {};

template <class T>
struct Aliases<std::shared_ptr<T>> : std::true_type {};
template <class T>
struct Aliases<std::weak_ptr<T>> : std::true_type {};
template <class T>
struct Aliases<std::reference_wrapper<T>> : std::true_type {};
template <class T>
struct Aliases<std::initializer_list<T>> : std::true_type {};
template <class T, std::size_t extent>
struct Aliases<std::span<T, extent>> : std::true_type {};
template <class Char, class Traits>
struct Aliases<std::basic_string_view<Char, Traits>> : std::true_type {};

template <class T>
constexpr bool check_crossing() {
  if constexpr (!std::is_void_v<T>) {
    constexpr bool is_iterator = std::is_class_v<T> && requires { typename T::iterator_category; };
    static_assert(
        !aliases<T> && !is_iterator,
        "perdure: pointers, references, views, iterators and shared_ptr cannot cross into "
        "or out of a coroutine; pass the value itself");
    static_assert(
        std::is_copy_constructible_v<T>,
        "perdure: values and captures cross into or out of a coroutine by a copy, so they "
        "must be copyable");
  }
  return true;
}

/// What a coroutine keeps of an argument: a copy, and for a C string, a copy of its text.
template <class Argument>
using ArgumentCopy = std::conditional_t<std::is_same_v<std::decay_t<Argument>, const char*> ||
                                            std::is_same_v<std::decay_t<Argument>, char*>,
                                        std::string, std::decay_t<Argument>>;

struct Nothing {};

/// `T`, or something that can be stored in the place of `void`.
template <class T>
using Storable = std::conditional_t<std::is_void_v<T>, Nothing, T>;

}  // namespace perdure::detail
