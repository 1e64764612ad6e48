#include "runtime/schedule/cron.hpp"

#include <charconv>

#include "schema/base/assert.hpp"
#include "tests/fuzz/targets/attempt.hpp"
#include "tests/fuzz/targets/targets.hpp"

namespace perdure::fuzz {

bool cron(std::string_view input) {
  std::vector<std::string_view> lines = split(input, "\n");
  lines.resize(3, "UTC");
  const auto schedule = attempt([&] { return detail::Cron{lines[0], lines[1]}; });
  if (!schedule) return false;

  Duration::rep now_us = 0;
  std::from_chars(lines[2].begin(), lines[2].end(), now_us);
  const TimePoint now{Duration{now_us}};
  const TimePoint last = schedule->last_at_or_before(now);
  const TimePoint next = schedule->next_after(now);
  PERDURE_ASSERT(last <= now && (now < next || next == TimePoint::max()),
                 "the ticks are not on both sides of ", now_us);
  if (last == TimePoint::min() || next == TimePoint::max()) return true;
  PERDURE_ASSERT(schedule->next_after(last) == next && schedule->last_at_or_before(next) == next &&
                     schedule->last_at_or_before(next - Duration{1}) == last,
                 "searching forwards and backwards finds different ticks around ", now_us);
  return true;
}

}  // namespace perdure::fuzz
