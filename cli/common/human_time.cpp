#include "cli/common/human_time.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <optional>
#include <utility>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

__extension__ using WideNs = unsigned __int128;

constexpr std::uint64_t ns_per_second = 1'000'000'000;

struct DurationUnit {
  std::uint64_t ns;
  /// The first is the one that is printed.
  std::array<std::string_view, 5> names;
};

constexpr std::array<DurationUnit, 8> duration_units{{
    {604'800 * ns_per_second, {"w", "week", "weeks"}},
    {86'400 * ns_per_second, {"d", "day", "days"}},
    {3'600 * ns_per_second, {"h", "hr", "hrs", "hour", "hours"}},
    {60 * ns_per_second, {"m", "min", "mins", "minute", "minutes"}},
    {ns_per_second, {"s", "sec", "secs", "second", "seconds"}},
    {1'000'000, {"ms", "millisecond", "milliseconds"}},
    {1'000, {"us", "\u00b5s", "\u03bcs", "microsecond", "microseconds"}},
    {1, {"ns", "nanosecond", "nanoseconds"}},
}};

/// Removes the characters before `end` from `text`, and returns them.
std::string_view take_until(std::string_view& text, std::size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

/// Takes one number and its unit from `text`. Empty if they do not make whole nanoseconds.
std::optional<WideNs> take_duration_term(std::string_view& text) {
  const std::string_view number = take_until(text, text.find_first_not_of("0123456789."));
  text = without_blanks(text);
  const std::string_view word = take_until(text, text.find_first_of("0123456789. "));
  text = without_blanks(text);

  const auto unit = std::ranges::find_if(duration_units, [&](const DurationUnit& each) {
    return std::ranges::count(each.names, word) > 0;
  });
  constexpr std::size_t max_digits = 22;  // With the largest unit, these fit in 128 bits.
  if (word.empty() || unit == duration_units.end() || number.empty() || number == "." ||
      number.size() > max_digits || std::ranges::count(number, '.') > 1) {
    return std::nullopt;
  }
  WideNs digits = 0;
  WideNs divisor = 1;
  for (std::size_t i = 0; i < number.size(); ++i) {
    if (number[i] == '.') continue;
    digits = digits * 10 + (number[i] - '0');
    if (i > number.find('.')) divisor *= 10;
  }
  if (digits * unit->ns % divisor != 0) return std::nullopt;
  return digits * unit->ns / divisor;
}

/// Such as `1.25ms`.
std::string in_decimal_unit(std::uint64_t ns) {
  const auto unit = std::ranges::find_if(duration_units, [&](const DurationUnit& each) {
    return each.ns <= std::min(ns, ns_per_second);
  });
  std::string number =
      fmt::format("{}.{:09}", ns / unit->ns, ns % unit->ns * (ns_per_second / unit->ns));
  number.erase(number.find_last_not_of('0') + 1);
  if (number.ends_with('.')) number.pop_back();
  return number.append(unit->names[0]);
}

std::uint64_t instant_in(const std::string& format, const std::string& text, bool is_local,
                         cctz::time_point<cctz::seconds> second) {
  if (is_local) {
    const auto local = cctz::local_time_zone().lookup(cctz::convert(second, cctz::utc_time_zone()));
    if (local.kind != cctz::time_zone::civil_lookup::UNIQUE) {
      fail(Errc::invalid_argument, "a change of the clocks skips or repeats the local time '", text,
           "'; add Z or an offset such as +01:00");
    }
    second = local.pre;
  }
  const std::int64_t seconds = second.time_since_epoch().count();
  if (seconds < 0 || cctz::convert(second, cctz::utc_time_zone()).year() > 2261) {
    fail(Errc::invalid_argument, "expected a time from 1970 to 2261, not '", text, "'");
  }
  cctz::time_point<std::chrono::nanoseconds> exact;
  cctz::parse(format, text, cctz::local_time_zone(), &exact);
  return exact.time_since_epoch().count();
}

}  // namespace

std::uint64_t parse_duration(std::string_view text) {
  std::string_view rest = without_blanks(text);
  if (rest == "0") return 0;
  WideNs total = 0;
  do {
    const std::optional<WideNs> term = take_duration_term(rest);
    if (!term) {
      fail(Errc::invalid_argument, "expected a duration such as 250ms, 1.5s or 1h30m, not '", text,
           "'");
    }
    total += *term;
    if (total > std::numeric_limits<std::int64_t>::max()) {
      fail(Errc::invalid_argument, "expected a duration of 292 years at most, not '", text, "'");
    }
  } while (!rest.empty());
  return total;
}

std::string format_duration(std::uint64_t ns) {
  if (ns == 0) return "0s";
  std::string text;
  for (const DurationUnit& unit : {duration_units[1], duration_units[2], duration_units[3]}) {
    if (ns >= unit.ns) text += fmt::format("{}{}", ns / unit.ns, unit.names[0]);
    ns %= unit.ns;
  }
  return ns == 0 ? text : text + in_decimal_unit(ns);
}

std::uint64_t parse_time(std::string_view text) {
  std::string time{without_blanks(text)};
  std::ranges::replace(time, ',', '.');
  if (time.ends_with("UTC")) time.replace(time.size() - 3, 3, "Z");
  // A space in a format matches any number of them, and so none.
  for (const char* layout : {"%E4Y-%m-%dT%H:%M:%E*S", "%E4Y-%m-%d %H:%M:%E*S", "%E4Y-%m-%dT%H:%M",
                             "%E4Y-%m-%d %H:%M", "%E4Y-%m-%d", "%E4Y%m%dT%H%M%E*S"}) {
    for (const auto& [zone, is_local] : {std::pair{"", true}, {" %Ez", false}}) {
      if (!is_local && std::string_view{layout}.ends_with("%d")) continue;
      const std::string format = std::string{layout} + zone;
      cctz::time_point<cctz::seconds> second;
      if (cctz::parse(format, time, cctz::utc_time_zone(), &second)) {
        return instant_in(format, time, is_local, second);
      }
    }
  }
  fail(Errc::invalid_argument,
       "expected an ISO 8601 time such as 2026-03-01T09:30:00Z or '2026-03-01 09:30', not '", text,
       "'");
}

std::string format_time(std::uint64_t unix_ns, int decimals) {
  const cctz::civil_second time =
      cctz::civil_second{1970} + static_cast<std::int64_t>(unix_ns / ns_per_second);
  const std::string fraction = fmt::format(".{:09}", unix_ns % ns_per_second);
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", time.year(), time.month(), time.day(),
                     time.hour(), time.minute(), time.second(),
                     fraction.substr(0, decimals == 0 ? 0 : decimals + 1));
}

}  // namespace perdure::detail
