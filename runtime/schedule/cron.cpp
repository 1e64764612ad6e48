#include "runtime/schedule/cron.hpp"

#include <algorithm>
#include <locale>
#include <string>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

using Instant = cctz::time_point<cctz::seconds>;
using Lookup = cctz::time_zone::civil_lookup;

/// The way in which a search goes through time.
enum Direction : int { backwards = -1, forwards = 1 };

constexpr cctz::seconds one_second{1};

std::string_view of_limited_length(std::string_view text, const char* what) {
  constexpr std::size_t most_bytes = 4096;
  if (text.size() > most_bytes) {
    fail(Errc::limit_exceeded, what, " has ", text.size(), " bytes, and the limit is ", most_bytes);
  }
  return text;
}

CronFields fields_of(std::string_view expression) {
  return explaining([&] { return CronFields::parse(expression); }, "the cron expression '",
                    expression, "' is wrong");
}

cctz::time_zone zone_named(std::string_view name) {
  // cctz also takes paths and "localtime", which mean something else on each machine.
  const auto is_plain = [](char c) {
    return std::isalnum(c, std::locale::classic()) || c == '/' || c == '_' || c == '+' || c == '-';
  };
  const bool is_name = !name.empty() && !name.starts_with('/') && name != "localtime" &&
                       std::ranges::all_of(name, is_plain);
  cctz::time_zone zone;
  if (!is_name || !cctz::load_time_zone(std::string{name}, &zone)) {
    fail(Errc::invalid_argument, "there is no time zone '", name,
         "'; expected an IANA name such as Europe/Berlin or UTC, from the tzdata package");
  }
  return zone;
}

bool fits_day(const CronFields& fields, cctz::civil_day day) {
  // cctz counts from Monday.
  const bool weekday = fields.weekdays[(static_cast<int>(cctz::get_weekday(day)) + 1) % 7];
  return fields.either_day ? fields.days[day.day()] || weekday : fields.days[day.day()] && weekday;
}

/// The nearest second outside the month, day, hour or minute that `time` is in.
template <class Unit>
cctz::civil_second leave(cctz::civil_second time, Direction direction) {
  return direction == forwards ? cctz::civil_second{Unit{time} + 1}
                               : cctz::civil_second{Unit{time}} - 1;
}

/// The nearest local time that fits, which may be `time` itself.
cctz::civil_second nearest_fit(const CronFields& fields, cctz::civil_second time,
                               Direction direction) {
  for (;;) {
    if (!fields.months[time.month()]) {
      time = leave<cctz::civil_month>(time, direction);
    } else if (!fits_day(fields, cctz::civil_day{time})) {
      time = leave<cctz::civil_day>(time, direction);
    } else if (!fields.hours[time.hour()]) {
      time = leave<cctz::civil_hour>(time, direction);
    } else if (!fields.minutes[time.minute()]) {
      time = leave<cctz::civil_minute>(time, direction);
    } else if (!fields.seconds[time.second()]) {
      time += direction;
    } else {
      return time;
    }
  }
}

/// The latest local time that the clock has shown by `time`.
cctz::civil_second latest_shown(const cctz::time_zone& zone, Instant time) {
  const cctz::civil_second local = cctz::convert(time, zone);
  const Lookup lookup = zone.lookup(local);
  const bool is_repeat = lookup.kind == Lookup::REPEATED && time >= lookup.trans;
  return is_repeat ? cctz::convert(lookup.trans - one_second, zone) : local;
}

/// The nearest instant at which the clock shows a time that fits, which may be `time` itself.
Instant nearest_shown(const CronFields& fields, const cctz::time_zone& zone, Instant time,
                      Direction direction) {
  const auto is_reached = [&](Instant target, Instant from) {
    return direction == forwards ? from >= target : from <= target;
  };
  const auto far_side = [&](const Lookup& change) {
    return direction == forwards ? change.trans : change.trans - one_second;
  };
  for (;;) {
    const cctz::civil_second local = cctz::convert(time, zone);
    const cctz::civil_second fit = nearest_fit(fields, local, direction);
    // Where times that lie behind are about to be shown again, the search stops at the change.
    const Lookup here = zone.lookup(local);
    if (here.kind == Lookup::REPEATED && !is_reached(far_side(here), time)) {
      const Instant tick = time + cctz::seconds{fit - local};
      if (!is_reached(far_side(here), tick)) return tick;
      time = far_side(here);
      continue;
    }
    const Lookup there = zone.lookup(fit);
    if (there.kind != Lookup::SKIPPED) {
      const auto [near, far] = direction == forwards ? std::pair{there.pre, there.post}
                                                     : std::pair{there.post, there.pre};
      return is_reached(time, near) ? near : far;
    }
    time = far_side(there);
  }
}

bool follows_elapsed_time(const CronFields& fields) { return fields.hours.count() == 24; }

TimePoint within_range(Instant tick) {
  if (tick > std::chrono::floor<cctz::seconds>(TimePoint::max())) return TimePoint::max();
  if (tick < std::chrono::ceil<cctz::seconds>(TimePoint::min())) return TimePoint::min();
  return tick;
}

}  // namespace

Cron::Cron(std::string_view expression, std::string_view zone)
    : fields_(fields_of(of_limited_length(expression, "the cron expression"))),
      zone_(zone_named(of_limited_length(zone, "the time zone's name"))) {}

// cctz::convert gives the change for a skipped time and the first of a repeated one, as the rules
// for fixed hours do.

TimePoint Cron::next_after(TimePoint time) const {
  const Instant second = std::chrono::floor<cctz::seconds>(time);
  return within_range(
      follows_elapsed_time(fields_)
          ? nearest_shown(fields_, zone_, second + one_second, forwards)
          : cctz::convert(nearest_fit(fields_, latest_shown(zone_, second) + 1, forwards), zone_));
}

TimePoint Cron::last_at_or_before(TimePoint time) const {
  const Instant second = std::chrono::floor<cctz::seconds>(time);
  return within_range(
      follows_elapsed_time(fields_)
          ? nearest_shown(fields_, zone_, second, backwards)
          : cctz::convert(nearest_fit(fields_, latest_shown(zone_, second), backwards), zone_));
}

}  // namespace perdure::detail
