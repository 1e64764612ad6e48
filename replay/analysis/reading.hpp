#pragma once

// What every analysis needs in order to read events.

#include <perdure/trace_reader.hpp>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace perdure::detail {

/// What was wrong with the events that an analysis read.
struct Flaws {
  /// Durations below 0.
  std::uint64_t negative_durations = 0;
  /// Durations that would have begun before 1970.
  std::uint64_t oversized_durations = 0;
  /// Set if parts of the traces were unreadable, and the result is that of the rest.
  std::optional<Error> damage;
};

/// The event types whose names start with one of `prefixes`. There may be none.
std::vector<const replay::EventType*> types_starting_with(
    const replay::TraceSet& traces, std::initializer_list<std::string_view> prefixes);

/// No event of the trace is later.
std::uint64_t end_of(const replay::Trace& trace);

/// An integer or enumeration that an event type may lack. One of another type counts as lacking.
class NumberField {
 public:
  NumberField(const replay::EventType& type, std::string_view name);

  [[nodiscard]] std::optional<replay::Value> find(const replay::Event& event) const {
    return field_ ? event.find(*field_) : std::nullopt;
  }
  /// 0 if it is lacking.
  std::uint64_t operator()(const replay::Event& event) const {
    return field_ ? event[*field_].as_uint() : 0;
  }

 private:
  std::optional<replay::Field> field_;
};

/// None if the event has no such field, or if `flaws` had to count its value.
std::optional<std::uint64_t> checked_duration(const NumberField& field, const replay::Event& event,
                                              Flaws& flaws);

/// Like `NumberField`, for a string or an enumeration's label.
class TextField {
 public:
  TextField(const replay::EventType& type, std::string_view name);

  [[nodiscard]] bool is_string() const {
    return field_ && field_->type().kind == replay::Type::Kind::string;
  }
  /// Empty if it is lacking.
  std::string_view operator()(const replay::Event& event) const {
    if (!field_) return {};
    return is_string() ? event[*field_].as_string() : event[*field_].label();
  }

 private:
  std::optional<replay::Field> field_;
};

/// A `Fields` for each event type, made from it when its first event comes.
template <class Fields>
class FieldsByType {
 public:
  explicit FieldsByType(const replay::TraceSet& traces) : fields_(traces.event_types().size()) {}

  const Fields& operator[](const replay::Event& event) {
    auto& fields = fields_[event.type().index];
    if (!fields) fields = std::make_unique<Fields>(event.type());
    return *fields;
  }

 private:
  std::vector<std::unique_ptr<Fields>> fields_;
};

/// Tells when the events have moved past the end of each trace.
class TraceEnds {
 public:
  explicit TraceEnds(const replay::TraceSet& traces);

  /// A trace that ended before `unix_ns` and has not been given yet, earliest first, or null.
  const replay::Trace* next_before(std::uint64_t unix_ns);

 private:
  /// The latest first.
  std::vector<std::pair<std::uint64_t, const replay::Trace*>> ends_;
};

}  // namespace perdure::detail
