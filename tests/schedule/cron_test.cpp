#include "runtime/schedule/cron.hpp"

#include <algorithm>
#include <ctime>
#include <random>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"

namespace perdure::test {
namespace {

using detail::Cron;
using Times = std::vector<std::string>;
using namespace std::chrono_literals;

constexpr const char* minute_format = "%Y-%m-%d %H:%M%Ez";

cctz::time_zone load_zone(const std::string& name) {
  cctz::time_zone zone;
  REQUIRE(cctz::load_time_zone(name, &zone));
  return zone;
}

TimePoint instant(const std::string& text) {
  TimePoint time;
  REQUIRE(cctz::parse(minute_format, text, cctz::utc_time_zone(), &time));
  return time;
}

/// Checks that the ticks after `start` are `expected`, going forwards and backwards.
void check_ticks(const std::string& expression, const std::string& zone, const std::string& start,
                 const Times& expected) {
  CAPTURE(expression, zone);
  const Cron cron{expression, zone};
  const auto show = [&](TimePoint time) {
    return cctz::format(minute_format, time, load_zone(zone));
  };
  Times forwards;
  Times backwards;
  TimePoint later = instant(start);
  TimePoint earlier = instant(expected.back()) + 1us;
  while (forwards.size() < expected.size()) {
    forwards.push_back(show(later = cron.next_after(later)));
    backwards.insert(backwards.begin(), show(earlier = cron.last_at_or_before(earlier - 1us)));
  }
  CHECK(forwards == expected);
  CHECK(backwards == expected);
}

TEST_CASE("cron expressions fire on the days that the calendar gives", "[cron]") {
  const auto check_days = [](const std::string& expression, Times days) {
    for (std::string& day : days) day += " 00:00+00:00";
    check_ticks(expression, "UTC", "2026-03-01 00:00+00:00", days);  // A Sunday.
  };
  check_days("@daily", {"2026-03-02", "2026-03-03"});
  check_days(" @Midnight\r\n", {"2026-03-02", "2026-03-03"});
  check_days("@weekly", {"2026-03-08", "2026-03-15"});
  check_days("@monthly", {"2026-04-01", "2026-05-01"});
  check_days("@yearly", {"2027-01-01", "2028-01-01"});
  check_days("@annually", {"2027-01-01", "2028-01-01"});
  check_days("0 0 31 * *", {"2026-03-31", "2026-05-31", "2026-07-31", "2026-08-31"});
  check_days("00\t00  * * SAT-SUN", {"2026-03-07", "2026-03-08", "2026-03-14"});
  check_days("0 0 0 ? * Tuesday,7", {"2026-03-03", "2026-03-08", "2026-03-10"});
  check_days("0 0 1 Jan-DEC/3 ?", {"2026-04-01", "2026-07-01", "2026-10-01", "2027-01-01"});
  check_days("0 0 10/10 * *", {"2026-03-10", "2026-03-20", "2026-03-30", "2026-04-10"});
  check_days("0 0 10 * fri", {"2026-03-06", "2026-03-10", "2026-03-13"});
  check_days("0 0 30 2 mon", {"2027-02-01", "2027-02-08"});
  check_days("0 0 */2 * fri", {"2026-03-13", "2026-03-27", "2026-04-03"});
  check_days("0 0 29 2 */7", {"2032-02-29", "2060-02-29", "2088-02-29", "2128-02-29"});
  check_ticks("@hourly", "Asia/Kathmandu", "2026-03-01 00:00+00:00",
              {"2026-03-01 06:00+05:45", "2026-03-01 07:00+05:45"});
}

TEST_CASE("a fixed local time fires once when the clocks change", "[cron]") {
  check_ticks("15,30 2 * * *", "America/New_York", "2026-03-07 12:00-05:00",
              {"2026-03-08 03:00-04:00", "2026-03-09 02:15-04:00"});
  check_ticks("30 1 * * *", "America/New_York", "2026-10-31 12:00-04:00",
              {"2026-11-01 01:30-04:00", "2026-11-02 01:30-05:00"});
  check_ticks("0 */2 * * *", "Europe/Berlin", "2026-03-29 00:00+01:00",
              {"2026-03-29 03:00+02:00", "2026-03-29 04:00+02:00"});
  // Samoa had no 30 December 2011.
  check_ticks("0 12 * * *", "Pacific/Apia", "2011-12-29 12:00-10:00",
              {"2011-12-31 00:00+14:00", "2011-12-31 12:00+14:00"});
}

TEST_CASE("an expression for every hour follows elapsed time", "[cron]") {
  check_ticks("30 * * * *", "America/New_York", "2026-03-08 01:00-05:00",
              {"2026-03-08 01:30-05:00", "2026-03-08 03:30-04:00"});
  check_ticks("30 * * * *", "America/New_York", "2026-11-01 01:00-04:00",
              {"2026-11-01 01:30-04:00", "2026-11-01 01:30-05:00", "2026-11-01 02:30-05:00"});
  check_ticks("30 0-23 * * *", "America/New_York", "2826-11-01 01:00-04:00",
              {"2826-11-01 01:30-04:00", "2826-11-01 01:30-05:00", "2826-11-01 02:30-05:00"});
}

TEST_CASE("cron ticks beyond the range of times are its ends", "[cron]") {
  for (const char* expression : {"@yearly", "@hourly"}) {
    const Cron cron{expression, "Europe/Berlin"};
    CHECK(cron.next_after(TimePoint::max()) == TimePoint::max());
    CHECK(cron.last_at_or_before(TimePoint::min()) == TimePoint::min());
  }
}

TEST_CASE("a wrong cron expression or time zone is named", "[cron]") {
  const std::pair<const char*, const char*> expressions[] = {
      {"", "found 0"},
      {"* * * *", "found 4"},
      {"0 0 12 * * ? 2026", "found 7"},
      {"@reboot", "the shorthands are"},
      {"@daily 5", "the shorthands are"},
      {"60 * * * * *", "in the second '60': expected 0 to 59"},
      {"1,,2 * * * *", "in the minute '1,,2'"},
      {"-1 * * * *", "in the minute"},
      {"4294967297 * * * *", "in the minute"},
      {"*/0 * * * *", "a step of 1 to 60, not '0'"},
      {"*/90 * * * *", "a step of 1 to 60, not '90'"},
      {"0 24 * * *", "in the hour"},
      {"0 22-2 * * *", "22-23,0-2"},
      {"0 0 0 * *", "in the day of the month"},
      {"0 0 L * *", "in the day of the month"},
      {"0 0 * ju *", "or a name such as jan"},
      {"0 0 * * 8", "in the day of the week"},
      {"0 0 * * fri#2", "in the day of the week"},
      {"0 0 30 2 *", "never fires"},
      {"0 0 31 apr,jun */2", "never fires"}};
  for (const auto& [expression, cause] : expressions) {
    const Error error = error_from([text = expression] { return Cron{text}; });
    CHECK(error.code() == Errc::invalid_argument);
    CHECK_THAT(error.what(), contains(cause));
  }
  for (const char* zone : {"", "Mars/Olympus", "Europe", "localtime", "/etc/localtime"}) {
    CHECK_THAT(error_from([&] { return Cron{"@daily", zone}; }).what(), contains("no time zone"));
  }
}

/// A field's text, and the values that it was made from.
struct MadeField {
  std::string text = "*";
  std::uint64_t values = ~std::uint64_t{0};

  [[nodiscard]] bool has(int value) const { return (values >> value & 1) != 0; }
};

/// `wanted` is a value that it is likely to allow.
MadeField make_field(std::mt19937& random, int first, int last, int wanted, unsigned star_percent) {
  if (random() % 100 < star_percent) return {};
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random() % (high - low + 1));
  };
  MadeField field{"", 0};
  for (int items = between(1, 2); items > 0; --items) {
    const int from = between(0, 1) == 0 ? wanted : between(first, last);
    const int to = between(0, 1) == 0 ? from : between(from, last);
    const int step = between(1, 7);
    field.text += (field.text.empty() ? "" : ",") + std::to_string(from);
    if (to != from) field.text += '-' + std::to_string(to) + '/' + std::to_string(step);
    for (int value = from; value <= to; value += step) field.values |= std::uint64_t{1} << value;
  }
  return field;
}

/// An expression that is likely to fire near the local time `near`, which counts seconds from 1970.
class MadeExpression {
 public:
  MadeExpression(std::mt19937& random, std::time_t near) {
    std::tm time{};
    gmtime_r(&near, &time);
    second_ = make_field(random, 0, 59, 0, 0);
    minute_ = make_field(random, 0, 59, time.tm_min, 10);
    hour_ = make_field(random, 0, 23, time.tm_hour, 40);
    day_ = make_field(random, 1, 31, time.tm_mday, 60);
    month_ = make_field(random, 1, 12, time.tm_mon + 1, day_.text == "*" ? 80 : 100);
    weekday_ = make_field(random, 0, 6, time.tm_wday, 60);
  }

  [[nodiscard]] std::string text() const {
    return second_.text + ' ' + minute_.text + ' ' + hour_.text + ' ' + day_.text + ' ' +
           month_.text + ' ' + weekday_.text;
  }

  /// Watches a clock, which has `offsets` in the minutes from `start` on.
  [[nodiscard]] std::vector<std::time_t> ticks(std::time_t start,
                                               const std::vector<int>& offsets) const {
    const bool every_hour = (hour_.values & 0xffffff) == 0xffffff;
    std::vector<std::time_t> ticks;
    std::time_t now = start;
    std::time_t unseen = start + offsets[0];
    for (const int offset : offsets) {
      const std::time_t local = now + offset;
      bool passed_over = false;
      for (; unseen < local; unseen += 60) passed_over |= !every_hour && fits_minute(unseen);
      if (passed_over) ticks.push_back(now);
      if ((every_hour || local == unseen) && fits_minute(local)) {
        for (int s = passed_over ? 1 : 0; s < 60; ++s) {
          if (second_.has(s)) ticks.push_back(now + s);
        }
      }
      if (local == unseen) unseen += 60;
      now += 60;
    }
    return ticks;
  }

 private:
  [[nodiscard]] bool fits_minute(std::time_t local) const {
    std::tm time{};
    gmtime_r(&local, &time);
    const int days = (day_.has(time.tm_mday) ? 1 : 0) + (weekday_.has(time.tm_wday) ? 1 : 0);
    return minute_.has(time.tm_min) && hour_.has(time.tm_hour) && month_.has(time.tm_mon + 1) &&
           days >= (day_.text == "*" || weekday_.text == "*" ? 2 : 1);
  }

  MadeField second_, minute_, hour_, day_, month_, weekday_;
};

TimePoint from_unix(std::time_t seconds) { return TimePoint{std::chrono::seconds{seconds}}; }

/// The first of `probes` at which `cron` contradicts `ticks`, which are all in a stretch of time.
std::string first_difference(const Cron& cron, const std::vector<std::time_t>& ticks,
                             const std::vector<std::time_t>& probes, std::time_t start,
                             std::time_t end) {
  for (const std::time_t probe : probes) {
    const auto later = std::ranges::upper_bound(ticks, probe);
    for (const TimePoint time : {from_unix(probe), from_unix(probe + 1) - 1us}) {
      const TimePoint next = cron.next_after(time);
      const TimePoint last = cron.last_at_or_before(time);
      if (later == ticks.end() ? next < from_unix(end) : next != from_unix(*later)) {
        return "next_after " + std::to_string(probe);
      }
      if (later == ticks.begin() ? last >= from_unix(start) : last != from_unix(later[-1])) {
        return "last_at_or_before " + std::to_string(probe);
      }
    }
  }
  return "";
}

TEST_CASE("cron ticks equal those of watching the clock, minute by minute", "[cron]") {
  const std::pair<const char*, const char*> changes[] = {
      {"America/New_York", "2026-03-08 07:00Z"},    {"America/New_York", "2026-11-01 06:00Z"},
      {"Australia/Lord_Howe", "2025-10-04 15:30Z"}, {"Australia/Lord_Howe", "2025-04-05 15:00Z"},
      {"Antarctica/Troll", "2025-03-30 01:00Z"},    {"Antarctica/Troll", "2025-10-26 01:00Z"},
      {"America/Sao_Paulo", "2018-11-04 03:00Z"},   {"America/Sao_Paulo", "2018-02-18 02:00Z"},
      {"America/St_Johns", "2006-04-02 03:31Z"},    {"America/St_Johns", "2006-10-29 02:31Z"},
      {"Pacific/Apia", "2011-12-30 10:00Z"},        {"Pacific/Kwajalein", "1969-09-30 13:00Z"},
      {"Asia/Kathmandu", "1985-12-31 18:30Z"},      {"Europe/Dublin", "2500-10-31 01:00Z"}};
  constexpr std::time_t reach = 30 * 3600;
  std::mt19937 random{20260301};
  std::size_t tick_count = 0;
  for (const auto& [name, when] : changes) {
    const cctz::time_zone zone = load_zone(name);
    const std::time_t change = instant(when).time_since_epoch() / 1s;
    const std::time_t start = change - reach;
    const std::time_t end = change + reach;
    std::vector<int> offsets;
    for (auto now = start; now < end; now += 60)
      offsets.push_back(zone.lookup(from_unix(now)).offset);
    const int before = offsets[reach / 60 - 1];
    const int after = offsets[reach / 60];
    INFO(name << ' ' << when);
    REQUIRE(before != after);

    for (int round = 0; round < 40; ++round) {
      const MadeExpression made{random, change + std::min(before, after)};
      const std::vector<std::time_t> ticks = made.ticks(start, offsets);
      tick_count += ticks.size();
      std::vector<std::time_t> probes{change - 1, change, change + 1};
      const std::time_t shift = std::abs(before - after) + 600;
      for (int i = 0; i < 30; ++i) {
        probes.push_back(start + static_cast<std::time_t>(random() % (2 * reach)));
        probes.push_back(change - shift + static_cast<std::time_t>(random() % (2 * shift)));
        if (ticks.empty()) continue;
        const std::time_t tick = ticks[random() % ticks.size()];
        probes.insert(probes.end(), {tick, std::max(start, tick - 1)});
      }
      CAPTURE(made.text());
      CHECK(first_difference(Cron{made.text(), name}, ticks, probes, start, end).empty());
    }
  }
  CHECK(tick_count > 100'000);
}

}  // namespace
}  // namespace perdure::test
