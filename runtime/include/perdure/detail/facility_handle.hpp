#pragma once

#include <perdure/detail/trace_encoding.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace perdure::detail {

struct DeclaredFacility;

/// The first event type id of each of the runtime's facilities, which have room for 16.
enum class ReservedIds : std::uint16_t {
  control = 0,
  coroutine = 16,
  allocation = 32,
  task = 48,
  none = 64
};

struct FacilityAccess {
  template <class Facility, class... Names>
  static Facility declare(ReservedIds ids, const Names&... names) {
    return Facility{ids, names...};
  }
};

struct EventDeclaration {
  std::string_view name;
  TypeDescriber::Describe describe;
};

/// The part of a `TraceFacility` that does not depend on its types. No member is ever inlined, so
/// that a coroutine's frames never hold the process's pointers.
class FacilityHandle {
 public:
  FacilityHandle(ReservedIds ids, std::string_view name,
                 std::initializer_list<EventDeclaration> events);

  [[nodiscard]] bool enabled() const noexcept;
  void write(std::size_t event_index, EventFields fields) const noexcept;

 private:
  /// Null in a global that has yet to be constructed.
  const DeclaredFacility* facility_;
};

template <class Event, class... Events>
constexpr std::size_t index_among() {
  std::size_t index = 0;
  static_cast<void>(((std::same_as<Event, Events> || (++index, false)) || ...));
  return index;
}

}  // namespace perdure::detail

#define PERDURE_DETAIL_MEMBER(Type, name) ::perdure::detail::traced_member(#name, &Type::name)
#define PERDURE_DETAIL_LABEL(Type, name) ::perdure::detail::traced_label(#name, Type::name)

// `macro(Type, name),` for each of up to 256 names. A macro cannot call itself, so each step leaves
// the next one unexpanded, for a later scan to find.
#define PERDURE_DETAIL_EACH(macro, Type, ...) \
  PERDURE_DETAIL_SCAN256(PERDURE_DETAIL_STEP(macro, Type, __VA_ARGS__, ))
#define PERDURE_DETAIL_STEP(macro, Type, name, ...) \
  macro(Type, name) __VA_OPT__(, PERDURE_DETAIL_NEXT PERDURE_DETAIL_CALL(macro, Type, __VA_ARGS__))
#define PERDURE_DETAIL_NEXT() PERDURE_DETAIL_STEP
#define PERDURE_DETAIL_CALL ()
#define PERDURE_DETAIL_SCAN(...) __VA_ARGS__
#define PERDURE_DETAIL_SCAN4(...) \
  PERDURE_DETAIL_SCAN(PERDURE_DETAIL_SCAN(PERDURE_DETAIL_SCAN(__VA_ARGS__)))
#define PERDURE_DETAIL_SCAN16(...) \
  PERDURE_DETAIL_SCAN4(            \
      PERDURE_DETAIL_SCAN4(PERDURE_DETAIL_SCAN4(PERDURE_DETAIL_SCAN4(__VA_ARGS__))))
#define PERDURE_DETAIL_SCAN64(...) \
  PERDURE_DETAIL_SCAN16(           \
      PERDURE_DETAIL_SCAN16(PERDURE_DETAIL_SCAN16(PERDURE_DETAIL_SCAN16(__VA_ARGS__))))
#define PERDURE_DETAIL_SCAN256(...) \
  PERDURE_DETAIL_SCAN64(            \
      PERDURE_DETAIL_SCAN64(PERDURE_DETAIL_SCAN64(PERDURE_DETAIL_SCAN64(__VA_ARGS__))))
