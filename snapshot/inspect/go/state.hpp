#pragma once

// A bare `coroutine.v1.State` from the Go writer, with its regions decoded.

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/base/text.hpp"
#include "snapshot/format/wire.hpp"
#include "snapshot/inspect/summary.hpp"

namespace perdure::detail::inspect {

/// The most levels that a Go type or an inline value may have.
constexpr std::size_t max_go_depth = 512;

/// The numbers are those of `coroutine.v1.Kind`.
enum class GoKind : std::uint8_t {
  boolean = 1,
  int_word,
  int8,
  int16,
  int32,
  int64,
  uint_word,
  uint8,
  uint16,
  uint32,
  uint64,
  uintptr,
  float32,
  float64,
  complex64,
  complex128,
  array,
  channel,
  function,
  interface,
  map,
  pointer,
  slice,
  string,
  structure,
  unsafe_pointer,
};

/// In Go's spelling.
std::string_view name_of(GoKind kind);

struct GoType;

struct GoField {
  std::string name;
  std::string package;
  std::string tag;
  const GoType* type = nullptr;
  std::uint64_t offset = 0;
  bool is_embedded = false;
};

/// Unless it is opaque, it has the element and key that its kind needs.
struct GoType {
  /// 0 for an array that only a region or an interface describes.
  std::uint32_t id = 0;
  GoKind kind = GoKind::array;
  std::string name;
  std::string package;
  const GoType* element = nullptr;
  const GoType* key = nullptr;
  std::vector<GoField> fields;
  std::vector<const GoType*> parameters;
  std::vector<const GoType*> results;
  std::uint64_t length = 0;
  std::uint64_t memory_offset = 0;
  /// "chan", "<-chan" or "chan<-".
  std::string_view direction;
  /// A custom serializer writes its values.
  bool is_opaque = false;
  bool is_variadic = false;

  /// As Go writes it, and safe to print.
  std::string spelling;
  /// In Go's memory. An opaque type does not say, nor does one that contains it.
  std::optional<std::uint64_t> size;
  std::uint64_t alignment = 0;

  /// A boolean or a number.
  [[nodiscard]] bool is_scalar() const { return !is_opaque && kind <= GoKind::complex128; }
  [[nodiscard]] bool is_byte_array() const {
    return !is_opaque && kind == GoKind::array && element->is_scalar() &&
           element->kind == GoKind::uint8;
  }
};

struct GoFunction {
  std::uint32_t id = 0;
  std::string name;
  const GoType* type = nullptr;
  /// A structure of the code pointer and the captures, or null.
  const GoType* closure = nullptr;
};

struct GoRef {
  static constexpr std::int64_t nil = 0;
  /// Go's table of the numbers below 256, of eight bytes each.
  static constexpr std::int64_t small_integers = -1;
  static constexpr std::uint64_t small_integers_bytes = 256 * 8;

  std::int64_t region = nil;
  std::uint64_t offset = 0;
};

/// Cheap to copy. What it points to belongs to its state.
struct GoValue {
  const GoType* type = nullptr;
  /// The field that it fills, or null.
  const GoField* field = nullptr;
  /// Of a scalar or a byte array.
  Bytes bytes = {};
  /// Of a string or slice.
  std::uint64_t length = 0;
  std::uint64_t capacity = 0;
  GoRef ref = {};
  /// The dynamic type of an interface that is not nil.
  const GoType* held = nullptr;
  const GoFunction* function = nullptr;
  /// Elements, fields, a serializer's items, a closure's one structure, or in a map's own region
  /// its keys and values in turn. Null for anything else.
  const std::vector<GoValue>* parts = nullptr;

  /// An array's element.
  [[nodiscard]] GoValue operator[](std::uint64_t index) const {
    if (parts != nullptr) return (*parts)[index];
    return {.type = type->element, .bytes = bytes.subspan(index, 1)};
  }
};

struct GoRegion {
  Bytes data;
  GoValue value;
};

class GoState {
 public:
  /// Decodes and checks everything. Throws `Errc::corrupt`, or `limit_exceeded` if the values and
  /// their names would take hundreds of times the room of the state.
  explicit GoState(ByteBuffer encoded);
  GoState(GoState&&) = default;

  [[nodiscard]] const StateSummary& summary() const { return summary_; }
  // In each table, the entry with id n is element n - 1.
  [[nodiscard]] const std::vector<std::string>& strings() const { return strings_; }
  [[nodiscard]] const std::vector<GoType>& types() const { return types_; }
  [[nodiscard]] const std::vector<GoFunction>& functions() const { return functions_; }
  [[nodiscard]] const std::vector<GoRegion>& regions() const { return regions_; }
  [[nodiscard]] const GoRegion& root() const { return root_; }

 private:
  class TableLoader;
  class RegionDecoder;

  template <class... Parts>
  [[noreturn]] static void damaged(const Parts&... parts) {
    fail(Errc::corrupt, "it is damaged (", parts..., ")");
  }

  template <class Entry>
  static Entry& entry(std::vector<Entry>& table, std::int64_t id, const char* what) {
    if (id < 1 || static_cast<std::uint64_t>(id) > table.size()) {
      damaged("it refers to ", what, " ", id, ", and has ", table.size());
    }
    return table[static_cast<std::size_t>(id - 1)];
  }

  /// Accounts for memory or output that the size of the state does not bound.
  void charge(std::uint64_t bytes);
  const GoType& array_of(const GoType& element, std::uint64_t length);
  const std::string& spell(const GoType& type, std::size_t depth);
  std::string spell_literal(const GoType& type, std::size_t depth);
  void measure(const GoType& type, std::size_t depth);
  GoType& own(const GoType& type);
  void decode_regions(const RegionView& root);

  ByteBuffer encoded_;
  std::uint64_t allowance_;
  StateSummary summary_;
  std::vector<std::string> strings_;
  std::vector<GoType> types_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, GoType> arrays_;
  std::vector<GoFunction> functions_;
  std::vector<GoRegion> regions_;
  GoRegion root_;
  std::deque<std::vector<GoValue>> parts_;
};

}  // namespace perdure::detail::inspect
