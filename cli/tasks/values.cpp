#include "cli/tasks/values.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "cli/common/human_time.hpp"
#include "cli/query/task_store.hpp"
#include "runtime/store/history.hpp"
#include "runtime/store/payload.hpp"
#include "schema/base/file.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::tasks {
namespace {

Duration from_nanoseconds(std::uint64_t ns) {
  return Duration{static_cast<std::int64_t>(ns / 1000)};
}

TimePoint time_from(std::string_view text, int direction) {
  // No duration has these marks.
  if (text.find_first_of("-:T/", 1) != std::string_view::npos) {
    return TimePoint{from_nanoseconds(parse_time(text))};
  }
  return query::now() + direction * duration_from(text);
}

std::string read_up_to_the_limit(int descriptor) {
  std::string text;
  std::array<char, 64 * 1024> piece{};
  for (;;) {
    const auto count = TEMP_FAILURE_RETRY(::read(descriptor, piece.data(), piece.size()));
    if (count == 0) return text;
    if (count < 0) fail_errno("reading failed");
    if (text.size() + static_cast<std::size_t>(count) > max_payload_bytes) {
      fail(Errc::limit_exceeded, "it is longer than the limit of ", max_payload_bytes,
           " bytes; keep large data elsewhere, and pass its location");
    }
    text.append(piece.data(), static_cast<std::size_t>(count));
  }
}

}  // namespace

Duration duration_from(std::string_view text) { return from_nanoseconds(parse_duration(text)); }

TimePoint past_time_from(std::string_view text) { return time_from(text, -1); }

TimePoint future_time_from(std::string_view text) { return time_from(text, 1); }

Rate rate_from(std::string_view text) {
  if (text == "0") return {};
  Rate rate;
  const auto parsed = std::from_chars(text.begin(), text.end(), rate.starts);
  const std::string_view rest{parsed.ptr, text.end()};
  if (parsed.ec == std::errc{} && rest.size() > 1 && rest[0] == '/') {
    const bool is_bare_unit = rest[1] >= 'a' && rest[1] <= 'z';
    rate.per = duration_from(concat(is_bare_unit ? "1" : "", rest.substr(1)));
    if (rate.per > Duration::zero()) return rate;
  }
  fail(Errc::invalid_argument, "expected a rate such as 100/s or 5/10m, or 0, not '", text, "'");
}

std::vector<TaskStatus> statuses_from(std::string_view text) {
  using enum TaskStatus;
  std::vector<TaskStatus> statuses;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t comma = std::min(text.find(',', start), text.size());
    const std::string_view name = text.substr(start, comma - start);
    if (const auto status = task_status_named(name)) {
      statuses.push_back(*status);
    } else if (name == "unfinished") {
      statuses.insert(statuses.end(), {pending, running, paused, diverged, crashed});
    } else if (name == "ended") {
      statuses.insert(statuses.end(), {succeeded, failed, cancelled});
    } else {
      fail(Errc::invalid_argument,
           "expected pending, running, paused, diverged, crashed, succeeded, failed, cancelled, "
           "unfinished or ended, not '",
           name, "'");
    }
    start = comma + 1;
  }
  return statuses;
}

std::string read_payload(const PayloadSource& source, std::string_view what) {
  if (source.file == "-") {
    return explaining([] { return canonical_json(read_up_to_the_limit(STDIN_FILENO)); },
                      "cannot read ", what, " from standard input");
  }
  if (source.file) {
    const std::filesystem::path& path = *source.file;
    return explaining(
        [&] {
          return canonical_json(read_up_to_the_limit(File{path, O_RDONLY}.descriptor()));
        },
        "cannot read ", what, " from ", path.native());
  }
  try {
    return canonical_json(source.text.value_or("null"));
  } catch (const Error& error) {
    const bool is_word = source.text && source.text->find_first_of("\"[{") == std::string::npos;
    fail(error.code(), "cannot read ", what, ": ", error.what(),
         is_word ? R"(; write a string as '"text"', and name a file with --file)" : "");
  }
}

}  // namespace perdure::detail::tasks
