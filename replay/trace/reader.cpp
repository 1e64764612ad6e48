#include <perdure/trace_reader.hpp>

#include <algorithm>

#include "replay/trace/ctf_converter.hpp"
#include "replay/trace/merge.hpp"
#include "replay/trace/task_filter.hpp"

namespace perdure::replay {
namespace {

const detail::EventHeader& header_before(const char* fields) {
  return *reinterpret_cast<const detail::EventHeader*>(fields - sizeof(detail::EventHeader));
}

std::vector<std::uint8_t> all_but(std::span<const EventType* const> wanted,
                                  std::span<const EventType* const> all) {
  std::vector<std::uint8_t> unwanted(all.size(), 1);
  for (const EventType* type : wanted) {
    if (type->index >= all.size() || all[type->index] != type) {
      detail::fail(Errc::invalid_argument, "the event type ", type->name, " is another TraceSet's");
    }
    unwanted[type->index] = 0;
  }
  return unwanted;
}

}  // namespace

std::uint64_t Event::cycles() const { return header_before(fields_).cycles; }

std::optional<std::uint16_t> Event::cpu() const {
  const std::uint16_t number = header_before(fields_).cpu;
  return number == detail::unknown_cpu ? std::nullopt : std::optional{number};
}

std::uint64_t Event::thread_id() const { return cursor_->thread_id(); }
const Trace& Event::trace() const { return cursor_->trace().trace; }
const Tracefile& Event::tracefile() const { return cursor_->tracefile(); }

[[gnu::noinline]] void Event::refuse(const Field& field) const {
  detail::fail(Errc::invalid_argument, "cannot read a field of this ", type_->name, " event: ",
               field.event_type_ == type_
                   ? "its sequence is too short, or its variant holds another choice"
                   : "it was resolved for another event type, or for another trace's");
}

struct Reader::State {
  State(const detail::OpenTraces& traces, detail::ReadState selection, bool defers)
      : read(std::move(selection)),
        earliest_ns(read.from_ns),
        defer_damage(defers),
        damage(traces.damage),
        merged(traces, read, damage) {}

  [[gnu::noinline]] void reach_end() const {
    if (read.progress) read.progress(read.bytes_total, read.bytes_total);
    if (defer_damage) return;
    if (const std::optional<Error> error = damage.error()) throw Error{*error};
  }

  detail::ReadState read;
  std::uint64_t earliest_ns;
  bool defer_damage;
  detail::DamageLog damage;
  detail::MergedCursor merged;
  std::optional<detail::TaskEventFilter> task;
};

Reader::Reader(const TraceSet& traces, ReadOptions options)
    : state_(std::make_unique<State>(
          *traces.open_,
          detail::ReadState{
              options.from_ns, options.to_ns, {}, options.tracefile, options.progress},
          options.defer_damage)) {
  if (options.types) state_->read.unwanted = all_but(*options.types, traces.event_types());
  if (options.task) state_->task.emplace(traces, std::move(*options.task), options.progress);
}

Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

const Event* Reader::next() {
  while (const Event* event = state_->merged.next()) {
    if (!state_->task || state_->task->accepts(*event)) return event;
  }
  state_->reach_end();
  return nullptr;
}

void Reader::seek(std::uint64_t unix_ns) {
  state_->read.from_ns = std::max(unix_ns, state_->earliest_ns);
  state_->merged.restart();
}

std::optional<Error> Reader::damage() const { return state_->damage.error(); }

void Reader::check_damage() const {
  if (const std::optional<Error> error = damage()) throw Error{*error};
}

}  // namespace perdure::replay
