#pragma once

// Shows the runtime what a step or a child is given, so that it can tell whether re-execution gives
// the same.

#include <perdure/detail/value_traits.hpp>

#include <cstddef>
#include <memory>
#include <string_view>
#include <typeinfo>

namespace perdure::detail {

/// As in `StepOptions`.
struct ArgumentRecording {
  bool hide = false;
  bool may_change = false;
};

/// What holds several values.
enum class Group : std::uint8_t {
  sequence,
  set,     ///< Its order means nothing.
  record,  ///< Each of its values has a label.
};

inline constexpr std::size_t max_viewed_elements = 256;

class ArgumentVisitor {
 public:
  /// Ends an argument, which was one value.
  virtual void end_argument() = 0;
  /// The captures of a lambda, or the members of any other function object.
  virtual void captures(const void* function, TypeProbe type) = 0;

  /// Says what the next value is. Values with different labels are not compared.
  virtual void label(std::string_view text) = 0;
  virtual void boolean(bool value) = 0;
  virtual void integer(std::uint64_t bits, bool is_signed) = 0;
  virtual void real(double value, std::size_t size) = 0;
  virtual void text(std::string_view value) = 0;
  virtual void bytes(std::string_view value) = 0;
  /// `form` is what its `to_json` gives.
  virtual void enumerator(std::uint64_t bits, const Json& form, TypeProbe type) = 0;
  virtual void open(Group group, std::size_t size) = 0;
  virtual void close() = 0;
  /// Stands for the rest of a group, which is too long to read.
  virtual void cut() = 0;
  /// Adds to a container's elements whatever else it holds.
  virtual void members(const void* value, TypeProbe type) = 0;
  virtual void json(const Json& value) = 0;
  virtual void message(const google::protobuf::Message& value) = 0;
  /// A value of any other type, with its JSON form if it has one.
  virtual void object(const void* value, TypeProbe type, const Json* form) = 0;

 protected:
  ~ArgumentVisitor() = default;
};

/// The same for types that hold the same values, such as `int` and `long`.
template <class T>
std::string_view label_of() {
  if constexpr (std::is_integral_v<T>) {
    return "integer";
  } else if constexpr (is_text<T>) {
    return "text";
  } else if constexpr (is_tuple<T> || Container<T>) {
    return "group";
  } else {
    // A star marks a type that is private to its unit, with one compiler.
    const std::string_view name = typeid(T).name();
    return name.substr(name.starts_with('*') ? 1 : 0);
  }
}

/// The `to_json` of a template may be declared for any argument, and compile only for these.
template <class T>
struct SurelyHasJson : std::bool_constant<has_to_json<T>> {};

template <class T>
concept CompleteWithJson = requires {
  sizeof(T);
}
&&SurelyHasJson<T>::value;

template <template <class...> class Template, class... Arguments>
struct SurelyHasJson<Template<Arguments...>>
    : std::bool_constant<has_to_json<Template<Arguments...>> &&
                         (Container<Template<Arguments...>> ||
                          nlohmann::detail::is_basic_json<Template<Arguments...>>::value ||
                          (CompleteWithJson<Arguments> && ...))> {};

template <class T>
std::optional<Json> try_to_json(const T& value) {
  if constexpr (SurelyHasJson<T>::value) {
    try {
      return std::optional<Json>{std::in_place, Json(value)};
    } catch (...) {
      // A step's argument need not be one that JSON can hold.
      return std::nullopt;
    }
  } else {
    return std::nullopt;
  }
}

template <class T>
void visit_value(ArgumentVisitor& visitor, const T& value);

template <Container T>
std::size_t size_of_container(const T& container) {
  if constexpr (requires { container.size(); }) {
    return static_cast<std::size_t>(container.size());
  } else {
    std::size_t size = 0;
    for (auto at = container.begin(); at != container.end(); ++at) ++size;
    return size;
  }
}

template <Container T>
void visit_container(ArgumentVisitor& visitor, const T& container) {
  using Element = typename T::value_type;
  using Iterator = decltype(container.begin());
  // A hash table cannot be walked backwards.
  constexpr bool is_ordered = !requires { typename T::key_type; }
  &&requires(Iterator at) { --at; };
  // Copying a view costs nothing, so reading it must be bounded.
  constexpr std::size_t most =
      std::is_trivially_copyable_v<T> && !is_fixed_array<T> ? max_viewed_elements : SIZE_MAX;
  const auto size = size_of_container(container);
  if constexpr (std::contiguous_iterator<Iterator> && is_ordered && is_only_elements<T> &&
                sizeof(Element) == 1 &&
                (std::is_integral_v<Element> || std::is_same_v<Element, std::byte>)) {
    if (size <= most) {
      return visitor.bytes(
          {reinterpret_cast<const char*>(std::to_address(container.begin())), size});
    }
  }
  visitor.label(label_of<Element>());
  visitor.open(is_ordered ? Group::sequence : Group::set, size);
  const std::size_t count = size <= most ? size : is_ordered ? most : 0;
  auto at = container.begin();
  for (std::size_t i = 0; i < count; ++i, ++at) visit_value(visitor, *at);
  if (count < size) visitor.cut();
  if constexpr (!is_only_elements<T>) visitor.members(std::addressof(container), probe_for<T>());
  visitor.close();
}

/// A value of a type that has a name of its own.
template <class T>
void visit_named(ArgumentVisitor& visitor, const T& value) {
  visitor.label(label_of<T>());
  if constexpr (is_message<T>) {
    visitor.message(value);
  } else if constexpr (is_instance<T, std::chrono::duration>) {
    visit_value(visitor, value.count());
  } else if constexpr (is_instance<T, std::chrono::time_point>) {
    visit_value(visitor, value.time_since_epoch());
  } else if constexpr (is_instance<T, std::variant>) {
    visitor.open(Group::sequence, 2);
    visitor.integer(value.index(), false);
    if (!value.valueless_by_exception()) {
      std::visit([&](const auto& held) { visit_value(visitor, held); }, value);
    }
    visitor.close();
  } else if constexpr (std::is_enum_v<T>) {
    const auto bits = static_cast<std::uint64_t>(value);
    visitor.enumerator(bits, try_to_json(value).value_or(bits), probe_for<T>());
  } else if constexpr (std::is_same_v<T, Json>) {
    visitor.json(value);
  } else {
    const std::optional<Json> form = try_to_json(value);
    visitor.object(std::addressof(value), probe_for<T>(), form ? &*form : nullptr);
  }
}

template <class T>
void visit_value(ArgumentVisitor& visitor, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    visitor.boolean(value);
  } else if constexpr (std::is_integral_v<T> && sizeof(T) <= sizeof(std::uint64_t)) {
    visitor.integer(static_cast<std::uint64_t>(+value), std::is_signed_v<T>);
  } else if constexpr (std::is_floating_point_v<T>) {
    visitor.real(static_cast<double>(value), sizeof(T));
  } else if constexpr (is_text<T> || std::is_same_v<T, std::string_view>) {
    visitor.text(value);
  } else if constexpr (std::is_same_v<ArgumentCopy<const T>, std::string>) {
    visitor.text(static_cast<const char*>(value));
  } else if constexpr (Optional<T>) {
    visitor.label(label_of<typename T::value_type>());
    visitor.open(Group::sequence, value.has_value() ? 1 : 0);
    if (value.has_value()) visit_value(visitor, *value);
    visitor.close();
  } else if constexpr (is_tuple<T>) {
    visitor.open(Group::record, std::tuple_size_v<T>);
    // Each part's label is its position and the tuple's size.
    [[maybe_unused]] char place[] = {0, static_cast<char>(std::tuple_size_v<T>)};
    std::apply(
        [&](const auto&... parts) {
          ((visitor.label({place, sizeof place}), ++place[0], visit_value(visitor, parts)), ...);
        },
        value);
    visitor.close();
  } else if constexpr (Container<T>) {
    visit_container(visitor, value);
  } else {
    visit_named(visitor, value);
  }
}

template <class... Values>
void visit_arguments([[maybe_unused]] ArgumentVisitor& visitor, const Values&... values) {
  ((visit_value(visitor, values), visitor.end_argument()), ...);
}

}  // namespace perdure::detail
