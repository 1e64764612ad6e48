#pragma once

// Reads traces: perdure's own, and any other CTF 1.8 that libbabeltrace2 reads. Link
// perdure::replay. All times are nanoseconds since the Unix epoch.

#include <perdure/error.hpp>
#include <perdure/trace_values.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perdure::detail {
struct OpenTraces;
class EventCursor;
}  // namespace perdure::detail

namespace perdure::replay {

/// Events that happened, and that the trace does not have.
struct Losses {
  /// Those that the recorder had no room for.
  std::uint64_t events_discarded = 0;
  /// Packets of events that no file holds, as after a disk cap has removed old segments.
  std::uint64_t packets_missing = 0;

  [[nodiscard]] bool any() const { return events_discarded != 0 || packets_missing != 0; }
  /// Such as "12 events were lost while recording". Empty if nothing was lost.
  [[nodiscard]] std::string text() const;
};

/// One writer's events, in time order.
struct Tracefile {
  /// Such as `control` or `thread0`.
  std::string name;
  /// Its events lie between these times.
  std::uint64_t begin_ns = 0;
  std::uint64_t end_ns = 0;
  /// Of its packets, without their padding.
  std::uint64_t bytes = 0;
  Losses losses;
};

/// The event types whose names start with `name` and a colon.
struct Facility {
  std::string name;
  /// Tells two versions with one name apart. Other producers' facilities have none.
  std::optional<std::uint32_t> checksum;
  std::vector<const EventType*> event_types;
};

/// One run of one process.
struct Trace {
  std::filesystem::path directory;
  /// Its place in `TraceSet::traces()`.
  std::size_t index = 0;
  /// Empty if another producer gave it none.
  std::string uuid;
  /// `perdure`, or the name that another tracer gives itself.
  std::string producer;
  std::vector<Tracefile> tracefiles;
  std::vector<Facility> facilities;
  std::vector<EventType> event_types;
  Losses losses;
  /// Where its newest gap ends: none of the threads' events from this time on is among `losses`.
  /// 0 if there is no gap, and the type's maximum if one may reach to the trace's end.
  std::uint64_t whole_from_ns = 0;
};

/// Told how many of how many bytes are done, on the calling thread, every 100 KiB or so.
using ProgressCallback = std::function<void(std::uint64_t done, std::uint64_t total)>;

/// The trace in a folder, or all the traces below it, as far as they had been written when they
/// were opened. Immutable, and safe to share between threads. What it hands out lives as long as it
/// does, even if it is moved.
class TraceSet {
 public:
  /// Reads the metadata, the clock samples and the packets' headers. Another producer's trace is
  /// converted in a child process, into a temporary file; only that calls `progress`.
  ///
  /// Throws `Error` if no trace can be read at all. Other damage is left for a `Reader` to report.
  explicit TraceSet(const std::filesystem::path& folder, const ProgressCallback& progress = {});
  TraceSet(TraceSet&&) noexcept;
  TraceSet& operator=(TraceSet&&) noexcept;
  ~TraceSet();

  /// By their start times, whatever the names of their directories.
  [[nodiscard]] std::span<const Trace* const> traces() const;

  /// Those of all the traces, by `EventType::index`.
  [[nodiscard]] std::span<const EventType* const> event_types() const;
  /// Those that match `pattern`: a name, or one with wildcards such as `task:*`. Throws
  /// `Errc::invalid_argument`, listing the names, if none does.
  [[nodiscard]] std::vector<const EventType*> event_types(std::string_view pattern) const;

  /// Of all the traces. A tool that counts events should show these.
  [[nodiscard]] Losses losses() const;

  /// All events lie between these times.
  [[nodiscard]] std::uint64_t begin_ns() const;
  [[nodiscard]] std::uint64_t end_ns() const;

 private:
  friend class Reader;
  std::unique_ptr<const detail::OpenTraces> open_;
};

/// One event. It and its values are valid until its reader moves.
class Event {
 public:
  [[nodiscard]] const EventType& type() const { return *type_; }
  /// Interpolated between the trace's clock samples.
  [[nodiscard]] std::uint64_t unix_ns() const { return unix_ns_; }
  /// The timestamp as it was recorded. For another producer, the same as `unix_ns`.
  [[nodiscard]] std::uint64_t cycles() const;
  [[nodiscard]] std::optional<std::uint16_t> cpu() const;
  /// The kernel's id of the recording thread, or 0 if the trace does not say.
  [[nodiscard]] std::uint64_t thread_id() const;
  [[nodiscard]] const Trace& trace() const;
  [[nodiscard]] const Tracefile& tracefile() const;

  /// All the fields, as a structure.
  [[nodiscard]] Value fields() const { return {type_->fields, fields_}; }

  /// Empty if the path goes past the end of this event's sequence, or into another choice of its
  /// variant. Throws `Errc::invalid_argument` if the field is another event type's.
  [[nodiscard]] std::optional<Value> find(const Field& field) const {
    if (field.event_type_ != type_) refuse(field);
    if (field.steps_.empty()) return Value{*field.type_, fields_ + field.offset_};
    const char* data = field.walk(fields_);
    return data == nullptr ? std::nullopt : std::optional{Value{*field.type_, data}};
  }

  /// Like `find`, but throws `Errc::invalid_argument` instead of giving nothing.
  [[nodiscard]] Value operator[](const Field& field) const {
    const std::optional<Value> value = find(field);
    if (!value) refuse(field);
    return *value;
  }

 private:
  friend class detail::EventCursor;
  Event(std::uint64_t unix_ns, const EventType& type, const char* fields,
        const detail::EventCursor& cursor)
      : unix_ns_(unix_ns), type_(&type), fields_(fields), cursor_(&cursor) {}
  [[noreturn]] void refuse(const Field& field) const;

  std::uint64_t unix_ns_;
  const EventType* type_;
  const char* fields_;
  const detail::EventCursor* cursor_;
};

struct ReadOptions {
  /// Only events from this time on, and before `to_ns`. Packets outside are not read.
  std::uint64_t from_ns = 0;
  std::uint64_t to_ns = std::numeric_limits<std::uint64_t>::max();
  /// Only events of these types, which is faster than passing over the others. By default, all.
  std::optional<std::vector<const EventType*>> types{};
  /// Only one task's events: those whose string field `task` is this id, and those with no such
  /// field whose `owner_cookie` is the task's. Finding the cookie takes a pass over the traces.
  std::optional<std::string> task{};
  /// Makes `next` end quietly after damage, for a caller that first shows what it has read and then
  /// calls `check_damage`.
  bool defer_damage = false;
  ProgressCallback progress{};
  /// Only the tracefiles of this name, such as `control`. The others are not read.
  std::optional<std::string> tracefile{};
};

/// Steps through the events of all tracefiles in time order. Events of the same nanosecond come in
/// the order of their traces, and then of their tracefiles. It holds one packet of each tracefile
/// that is active at the current time. For one thread at a time; the `TraceSet` must outlive it.
class Reader {
 public:
  /// Throws `Errc::invalid_argument` if `options.task` is a task that no event names.
  explicit Reader(const TraceSet& traces, ReadOptions options = {});
  Reader(const TraceSet&& traces, ReadOptions options = {}) = delete;
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  /// The next event, or null at the end. Damage is passed over, so that every readable event is
  /// delivered; at the end, `check_damage` is called unless the options defer it.
  const Event* next();

  /// Makes the next event the first that the options select at or after this time, which may be
  /// earlier than the current one.
  void seek(std::uint64_t unix_ns);

  /// Names the files and offsets at which opening and reading have met damage so far.
  [[nodiscard]] std::optional<Error> damage() const;
  /// Throws `damage()`, if there is any.
  void check_damage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace perdure::replay
