#pragma once

// A service's own trace events. docs/traces.md lists the types that their fields may have.
//
//   enum class Method { get, post };
//   PERDURE_TRACE_ENUM(Method, get, post);
//
//   struct Request { Method method; std::string_view path; };
//   PERDURE_TRACE_STRUCT(Request, method, path);
//
//   const perdure::TraceFacility<Request> http{"http", "request"};
//   http.record(Request{Method::get, "/"});

#include <perdure/detail/facility_handle.hpp>
#include <perdure/detail/trace_encoding.hpp>

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

/// Lets a struct be an event, or a field of one, with the members listed. Put it in the struct's
/// namespace, or after `friend` inside a template or a class with private members.
#define PERDURE_TRACE_STRUCT(Type, ...)                                                 \
  constexpr auto perdure_trace_members(::std::type_identity<Type>) {                    \
    return ::std::tuple{PERDURE_DETAIL_EACH(PERDURE_DETAIL_MEMBER, Type, __VA_ARGS__)}; \
  }                                                                                     \
  static_assert(true)

/// Lets an enum be a field, with the enumerators listed as its labels. Put it in the enum's
/// namespace. Other values are recorded too, as bare numbers.
#define PERDURE_TRACE_ENUM(Type, ...)                                                  \
  constexpr auto perdure_trace_labels(::std::type_identity<Type>) {                    \
    return ::std::array{PERDURE_DETAIL_EACH(PERDURE_DETAIL_LABEL, Type, __VA_ARGS__)}; \
  }                                                                                    \
  static_assert(true)

namespace perdure {

/// A named list of event types. Each is a struct with a `PERDURE_TRACE_STRUCT`, or an empty one.
///
/// Any thread or coroutine may use a facility. It stays declared until the process ends, and
/// declaring the same one again costs nothing more. It refers to its process, so one that a
/// coroutine uses across a snapshot must be a global.
template <class... Events>
class TraceFacility {
  template <class>
  using Name = std::string_view;

  template <class Event>
  static constexpr std::size_t count_of = (std::size_t{std::same_as<Event, Events>} + ... + 0);

  static_assert(sizeof...(Events) > 0, "a facility needs at least one event type");
  static_assert(((count_of<Events> == 1) && ...), "each event of a facility needs its own type");

 public:
  /// Declares the facility, with a name for each event type, to the trace being recorded and to
  /// later ones. A different facility of the same name is another version of it.
  ///
  /// Names have ASCII letters, digits and underscores. Throws `Error` with `Errc::invalid_argument`
  /// for a name that is malformed, repeated or the runtime's, and with `Errc::limit_exceeded` for
  /// types too deep, too large or too many.
  TraceFacility(std::string_view name, Name<Events>... event_names)
      : TraceFacility{detail::ReservedIds::none, name, event_names...} {}

  /// Whether a trace is being recorded and the facility is on. Ask before preparing a costly event.
  [[nodiscard]] bool enabled() const noexcept { return handle_.enabled(); }

  /// Commits the event to the trace, if `enabled()`. It takes no lock, allocates nothing and leaves
  /// `errno` alone. An event that is too large, or finds no room, is counted as lost.
  template <class Event>
  void record(const Event& event) const noexcept {
    static_assert(count_of<Event> == 1, "this is not one of the facility's event types");
    if (!enabled()) return;
    handle_.write(detail::index_among<Event, Events...>(), detail::EventFields::of(event));
  }

 private:
  friend detail::FacilityAccess;
  TraceFacility(detail::ReservedIds ids, std::string_view name, Name<Events>... event_names)
      : handle_{ids, name, {{event_names, detail::describe_event<Events>}...}} {}

  detail::FacilityHandle handle_;
};

/// Switches every version of a facility on or off, in the trace being recorded and in later ones.
/// All start on but the runtime's `allocation`. Any thread may call this.
///
/// Throws `Error` with `Errc::invalid_argument`, listing the names, if none has been declared so.
void switch_trace_facility(std::string_view name, bool on);

}  // namespace perdure
