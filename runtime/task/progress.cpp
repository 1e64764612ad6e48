#include "runtime/task/progress.hpp"

#include <perdure/time.hpp>

#include <cmath>

#include "perdure/v1/task.pb.h"
#include "schema/base/text.hpp"
#include "snapshot/format/lz4_frame.hpp"

namespace perdure::detail {

namespace {

constexpr std::uint32_t progress_version = 1;
constexpr std::size_t max_saved_progress_bytes = std::size_t{192} << 20;

TimePoint time_of(std::int64_t micros) { return TimePoint{Duration{micros}}; }

v1::OpenCommand save_open(const Open& open) {
  v1::OpenCommand saved;
  saved.set_kind(static_cast<std::uint32_t>(open.kind));
  saved.set_name(open.name);
  saved.set_dropped(open.dropped);
  saved.set_issued_at(unix_us(open.issued_at));
  saved.set_due(unix_us(open.due));
  saved.set_duration(open.duration.count());
  saved.set_check(address_of(open.check));
  saved.set_call(address_of(open.call));
  saved.set_max_attempts(open.retry.max_attempts);
  saved.set_initial_delay(open.retry.initial_delay.count());
  saved.set_multiplier(open.retry.multiplier);
  saved.set_max_delay(open.retry.max_delay.count());
  saved.set_timeout(open.timeout.count());
  saved.set_attempts(open.attempts);
  saved.set_borrows(open.borrows);
  saved.set_raced(open.raced);
  saved.set_abandoned(open.abandoned);
  if (open.outcome) {
    saved.set_outcome_kind(static_cast<std::uint32_t>(open.outcome->kind));
    saved.set_outcome_rank(open.outcome->rank);
    saved.set_outcome_at(unix_us(open.outcome->at));
    saved.set_outcome_payload(open.outcome->payload);
  }
  return saved;
}

Open load_open(const v1::OpenCommand& saved) {
  Open open{.kind = static_cast<EntryKind>(saved.kind()),
            .name = saved.name(),
            .dropped = saved.dropped(),
            .issued_at = time_of(saved.issued_at()),
            .due = time_of(saved.due()),
            .duration = Duration{saved.duration()},
            .check = pointer_to<std::remove_pointer_t<ShapeCheck>>(saved.check()),
            .call = pointer_to<StepCall>(saved.call()),
            .retry = {saved.max_attempts(), Duration{saved.initial_delay()}, saved.multiplier(),
                      Duration{saved.max_delay()}},
            .timeout = Duration{saved.timeout()},
            .attempts = saved.attempts(),
            .borrows = saved.borrows(),
            .raced = saved.raced(),
            .abandoned = saved.abandoned()};
  if (saved.outcome_kind() != 0) {
    open.outcome = Outcome{static_cast<EntryKind>(saved.outcome_kind()), saved.outcome_rank(),
                           time_of(saved.outcome_at()), saved.outcome_payload()};
  }
  return open;
}

}  // namespace

std::string save_progress(const Progress& progress, std::uint64_t next_event,
                          std::uint64_t length) {
  v1::TaskProgress saved;
  saved.set_version(progress_version);
  saved.set_next_sequence(progress.next_sequence);
  saved.set_next_event(next_event);
  saved.set_length(length);
  saved.set_clock(unix_us(progress.clock));
  saved.set_cancelled(progress.cancelled);
  saved.set_continuation(progress.continuation);
  saved.mutable_patches()->insert(progress.patches.begin(), progress.patches.end());
  for (const auto& [sequence, open] : progress.open) {
    (*saved.mutable_open())[sequence] = save_open(open);
  }
  if (saved.ByteSizeLong() > max_saved_progress_bytes) {
    fail(Errc::limit_exceeded,
         "cannot snapshot: the results that the task's futures hold are past ",
         max_saved_progress_bytes, " bytes");
  }
  std::string frame;
  write_lz4_frame([&](const ByteSink& sink) { sink(bytes_of(saved.SerializeAsString())); },
                  [&](Bytes bytes) { frame += text_of(bytes); });
  return frame;
}

SavedProgress load_progress(std::string_view frame) {
  const auto limit = [](Bytes so_far, std::uint64_t) {
    if (so_far.size() <= max_saved_progress_bytes) return;
    fail(Errc::limit_exceeded, "its record of the task's progress expands to more than ",
         max_saved_progress_bytes, " bytes");
  };
  const ByteBuffer content = read_lz4_frame(
      bytes_of(frame), [] { return Bytes{}; }, limit);
  v1::TaskProgress saved;
  if (!saved.ParseFromArray(content.bytes().data(), static_cast<int>(content.bytes().size())) ||
      saved.version() != progress_version) {
    fail(Errc::corrupt, "its record of the task's progress cannot be read");
  }
  SavedProgress loaded{{.next_sequence = saved.next_sequence(),
                        .clock = time_of(saved.clock()),
                        .cancelled = saved.cancelled(),
                        .continuation = saved.continuation(),
                        .patches = {saved.patches().begin(), saved.patches().end()}},
                       saved.next_event(),
                       saved.length()};
  for (const auto& [sequence, open] : saved.open()) {
    loaded.progress.open.emplace(sequence, load_open(open));
  }
  return loaded;
}

Duration backoff(const RetryPolicy& retry, std::uint32_t attempt) {
  const Duration delay =
      to_duration(retry.initial_delay * std::pow(retry.multiplier, attempt - 1.0));
  return std::min(delay, to_duration(retry.max_delay));
}

}  // namespace perdure::detail
