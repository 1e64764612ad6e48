#pragma once

// How a task's values become JSON text and come back. Each function throws `Error` with
// `Errc::invalid_argument` or `limit_exceeded`, or whatever a user's conversion throws.

#include <perdure/detail/crossing.hpp>
#include <perdure/detail/round_trip.hpp>
#include <perdure/detail/value_traits.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace perdure::detail {

/// Refuses what would not come back as it is: NaN, infinity, and text that is not UTF-8.
std::string dump_json(const Json& json);
/// The result is on the process heap.
Json parse_json(std::string_view text);
void require_array(const Json& json, std::size_t size);
[[noreturn]] void fail_conversion(const Json::exception& error);

/// The stored form, which has both the message's bytes and its JSON form.
Json message_to_json(const google::protobuf::Message& message);
/// Reads the stored form, or the JSON form alone.
void message_from_json(const Json& json, google::protobuf::Message& message);
/// Whether `json` is a stored message, or an array of arguments that has one.
bool has_stored_messages(const Json& json);
/// `json` with each of those as its JSON form, on the process heap.
Json without_stored_messages(const Json& json);
/// Refuses JSON of another type that would be taken for a stored message.
Json unlike_stored_messages(Json json);
/// As `dump_json`, but nothing if that is past a limit.
std::string dump_if_it_fits(const Json& json);

template <class T>
struct Codec {
  static Json write(const T& value) {
    if constexpr (is_message<T>) {
      return message_to_json(value);
    } else if constexpr (has_to_json<T>) {
      Json json = unlike_stored_messages(Json(value));
      require_round_trip(value, &json);
      return json;
    } else {
      static_assert(sizeof(T) == 0,
                    "perdure: a task's inputs, results and signals are Protobuf messages, though "
                    "not inside containers, or have to_json for nlohmann::json");
      return {};
    }
  }

  static T read(const Json& json) {
    if constexpr (is_message<T>) {
      T message;
      message_from_json(json, message);
      return message;
    } else if constexpr (has_from_json<T>) {
      if (has_stored_messages(json)) return without_stored_messages(json).template get<T>();
      return json.get<T>();
    } else {
      static_assert(!aliases<T>,
                    "perdure: a task's inputs, results and signals are read from its store, so a "
                    "view or pointer would dangle; use std::string, or the value itself");
      static_assert(aliases<T>,
                    "perdure: a task's inputs, results and signals need from_json for "
                    "nlohmann::json, and a default constructor");
      __builtin_unreachable();
    }
  }

  /// Returns whether it has put a message that had only its JSON form into the stored form.
  static bool check(Json& json) {
    if constexpr (is_message<T>) {
      const T message = read(json);
      if (has_stored_messages(json)) return false;
      json = message_to_json(message);
      return true;
    } else if constexpr (has_to_json<T> && has_from_json<T>) {
      require_faithful_reading(
          json, [](const Json& given) { return Json(given.get<T>()); }, typeid(T));
    } else {
      static_cast<void>(read(json));
    }
    return false;
  }
};

template <class T>
struct Codec<std::optional<T>> {
  static Json write(const std::optional<T>& value) {
    if (!value) return {};
    Json json = Codec<T>::write(*value);
    if (json.is_null()) fail_as_empty_optional(typeid(value));
    return json;
  }
  static std::optional<T> read(const Json& json) {
    return json.is_null() ? std::nullopt : std::optional<T>{Codec<T>::read(json)};
  }
  static bool check(Json& json) { return !json.is_null() && Codec<T>::check(json); }
};

template <>
struct Codec<Nothing> {
  static Json write(Nothing) { return {}; }
  static Nothing read(const Json&) { return {}; }
  static bool check(Json&) { return false; }
};

/// The parameters of a task.
template <class... Values>
struct Inputs {
  std::tuple<Values...> values;
};

template <class... Values>
struct Codec<Inputs<Values...>> {
  static Inputs<Values...> read(const Json& json) {
    [[maybe_unused]] std::size_t index = 0;
    return {std::tuple<Values...>{Codec<Values>::read(part(json, index++))...}};
  }

  static bool check(Json& json) {
    if constexpr (sizeof...(Values) != 1) require_array(json, sizeof...(Values));
    [[maybe_unused]] std::size_t index = 0;
    bool changed = false;
    ((changed = Codec<Values>::check(part(json, index++)) || changed), ...);
    return changed;
  }

 private:
  template <class Whole>
  static Whole& part(Whole& json, std::size_t index) {
    return sizeof...(Values) == 1 ? json : json.at(index);
  }
};

/// One value is itself, none is null, and several are an array.
template <class... Values>
std::string encode(const Values&... values) {
  if constexpr (sizeof...(Values) == 0) return "null";
  Json::array_t parts;
  (parts.push_back(Codec<ArgumentCopy<const Values>>::write(values)), ...);
  if (parts.size() == 1) return dump_json(parts.front());
  return dump_json(Json(std::move(parts)));
}

template <class T>
Storable<T> decode(std::string_view text) {
  if constexpr (std::is_void_v<T>) return {};
  try {
    return Codec<Storable<T>>::read(parse_json(text));
  } catch (const Json::exception& error) {
    fail_conversion(error);
  }
}

/// A stricter trial of `decode`, for what comes from outside a task. If a message has only its JSON
/// form, returns the text to keep instead, which outlasts the renaming of a field. Otherwise
/// nothing.
template <class T>
std::string check_shape(std::string_view text) {
  try {
    Json json = parse_json(text);
    return Codec<Storable<T>>::check(json) ? dump_if_it_fits(json) : std::string{};
  } catch (const Json::exception& error) {
    fail_conversion(error);
  }
}

using ShapeCheck = std::string (*)(std::string_view);

/// Values of a task, which the runtime encodes on its own stack and heap.
class ValueSource {
 public:
  [[nodiscard]] virtual std::string write() const = 0;

 protected:
  ~ValueSource() = default;
};

template <class... Values>
class SourceOf final : public ValueSource {
 public:
  explicit SourceOf(const Values&... values) : values_(values...) {}
  [[nodiscard]] std::string write() const override {
    return std::apply([](const Values&... values) { return encode(values...); }, values_);
  }

 private:
  std::tuple<const Values&...> values_;
};

/// Room in a task for a value, which the runtime decodes on its own stack and the task's heap.
class ValueSink {
 public:
  [[nodiscard]] virtual ShapeCheck check() const = 0;
  virtual void read(std::string_view text) = 0;

 protected:
  ~ValueSink() = default;
};

template <class T>
class SinkOf final : public ValueSink {
 public:
  [[nodiscard]] ShapeCheck check() const override { return check_shape<T>; }
  void read(std::string_view text) override { value.emplace(decode<T>(text)); }

  std::optional<Storable<T>> value;
};

}  // namespace perdure::detail
