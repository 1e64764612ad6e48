// Decodes the values in the regions of the Go writer.

#include <cstring>
#include <utility>

#include "snapshot/inspect/go/state.hpp"

namespace perdure::detail::inspect {

class GoState::RegionDecoder {
 public:
  RegionDecoder(GoState& state, Bytes data) : state_(state), rest_(data) {}

  GoValue decode(const GoType& type) {
    const bool is_map = type.kind == GoKind::map && !type.is_opaque;
    const GoValue whole = is_map ? entries(type) : value(type, 0);
    if (!rest_.empty()) damaged(rest_.size(), " bytes follow its value");
    return whole;
  }

 private:
  Bytes take(std::uint64_t count) {
    if (count > rest_.size()) damaged("its data ends early");
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }

  bool flag() {
    const auto byte = std::to_integer<unsigned>(take(1).front());
    if (byte > 1) damaged("a flag is ", byte);
    return byte == 1;
  }

  std::int64_t number() {
    const std::uint64_t zigzag = take_varint(rest_);
    return static_cast<std::int64_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
  }

  std::uint64_t count() {
    const std::int64_t value = number();
    if (value < 0) damaged("a length or offset is ", value);
    return static_cast<std::uint64_t>(value);
  }

  /// A type id, and an array length or -1.
  const GoType& dynamic_type() {
    const GoType& type = entry(state_.types_, number(), "type");
    const std::int64_t length = number();
    if (length < -1) damaged("an array has the length ", length);
    return length == -1 ? type : state_.array_of(type, static_cast<std::uint64_t>(length));
  }

  /// A reference to `length` elements of `element_size` bytes.
  GoRef ref(std::uint64_t length = 0, std::uint64_t element_size = 0) {
    GoRef target{number()};
    std::optional<std::uint64_t> room = 0;
    if (target.region == GoRef::small_integers) {
      room = GoRef::small_integers_bytes;
    } else if (target.region != GoRef::nil) {
      room = entry(state_.regions_, target.region, "region").value.type->size;
    }
    if (target.region != GoRef::nil) target.offset = count();
    if (room && (target.offset > *room ||
                 (element_size != 0 && length > (*room - target.offset) / element_size))) {
      damaged("a value reaches past the end of region ", target.region);
    }
    return target;
  }

  /// Where `owner` is to have its parts.
  std::vector<GoValue>& parts_of(GoValue& owner) {
    std::vector<GoValue>& parts = state_.parts_.emplace_back();
    owner.parts = &parts;
    return parts;
  }

  GoValue entries(const GoType& type) {
    GoValue map{.type = &type};
    std::vector<GoValue>& parts = parts_of(map);
    for (std::uint64_t left = count(); left > 0; --left) {
      parts.push_back(value(*type.key, 1));
      parts.push_back(value(*type.element, 1));
    }
    return map;
  }

  GoValue structure(const GoType& type, std::size_t skipped_fields, std::size_t depth) {
    GoValue object{.type = &type};
    std::vector<GoValue>& parts = parts_of(object);
    for (const GoField& field : std::span{type.fields}.subspan(skipped_fields)) {
      state_.charge(field.name.size());
      parts.push_back(value(*field.type, depth + 1));
      parts.back().field = &field;
    }
    return object;
  }

  GoValue array(const GoType& type, std::size_t depth) {
    if (type.is_byte_array()) return {.type = &type, .bytes = take(type.length)};
    GoValue whole{.type = &type};
    std::vector<GoValue>& parts = parts_of(whole);
    while (parts.size() < type.length) parts.push_back(value(*type.element, depth + 1));
    return whole;
  }

  GoValue custom(const GoType& type, std::size_t depth) {
    std::uint64_t size = 0;
    std::memcpy(&size, take(sizeof size).data(), sizeof size);
    if (size < sizeof size) damaged("a serializer's output has the size ", size);
    RegionDecoder items{state_, take(size - sizeof size)};
    state_.charge(type.spelling.size());
    GoValue object{.type = &type};
    std::vector<GoValue>& parts = parts_of(object);
    while (!items.rest_.empty()) parts.push_back(items.value(items.dynamic_type(), depth + 1));
    return object;
  }

  GoValue function(const GoType& type, std::size_t depth) {
    GoValue callable{.type = &type};
    const std::int64_t id = number();
    if (id == 0) return callable;
    callable.function = &entry(state_.functions_, id, "function");
    if (const GoType* closure = callable.function->closure) {
      parts_of(callable).push_back(structure(*closure, 1, depth + 1));
    }
    return callable;
  }

  GoValue value(const GoType& type, std::size_t depth) {
    if (depth > max_go_depth) {
      fail(Errc::limit_exceeded, "a value lies over ", max_go_depth, " levels deep");
    }
    state_.charge(sizeof(GoValue));
    if (type.is_opaque) return custom(type, depth);

    GoValue result{.type = &type};
    switch (type.kind) {
      case GoKind::array:
        return array(type, depth);
      case GoKind::structure:
        return structure(type, 0, depth);
      case GoKind::function:
        return function(type, depth);
      case GoKind::channel:
        damaged("it holds a channel, which cannot be saved");
      case GoKind::boolean:
        result.bytes = rest_.first(rest_.empty() ? 0 : 1);
        flag();
        break;
      case GoKind::string:
        result.length = count();
        if (result.length != 0) result.ref = ref(result.length, 1);
        break;
      case GoKind::slice:
        result.length = count();
        result.capacity = count();
        if (result.length > result.capacity) damaged("a slice is longer than its capacity");
        result.ref = ref(result.length, type.element->size.value_or(0));
        break;
      case GoKind::interface:
        if (!flag()) break;
        result.held = &dynamic_type();
        state_.charge(result.held->spelling.size());
        [[fallthrough]];
      case GoKind::map:
      case GoKind::pointer:
      case GoKind::unsafe_pointer:
        result.ref = ref();
        break;
      default:
        result.bytes = take(type.size.value_or(0));
    }
    return result;
  }

  GoState& state_;
  Bytes rest_;
};

void GoState::decode_regions(const RegionView& root) {
  const auto typed = [&](const RegionView& region) {
    const GoType& named = entry(types_, region.type / 2, "type");
    const GoType& type = region.type % 2 == 0 ? named : array_of(named, region.array_length);
    charge(type.spelling.size());
    return GoRegion{region.data, {.type = &type}};
  };
  const auto decode = [&](GoRegion& region) {
    region.value = RegionDecoder{*this, region.data}.decode(*region.value.type);
  };

  // References are checked against their targets' types, so those come first.
  for (RegionReader reader{encoded_.bytes()}; const auto region = reader.next();) {
    regions_.push_back(typed(*region));
  }
  root_ = typed(root);
  explaining([&] { decode(root_); }, "in the root");
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    explaining([&] { decode(regions_[i]); }, "in region ", i + 1);
  }
}

}  // namespace perdure::detail::inspect
