#include "runtime/schedule/cron_fields.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <locale>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

constexpr std::string_view month_names[] = {"january",   "february", "march",    "april",
                                            "may",       "june",     "july",     "august",
                                            "september", "october",  "november", "december"};
constexpr std::string_view weekday_names[] = {"sunday",   "monday", "tuesday", "wednesday",
                                              "thursday", "friday", "saturday"};

constexpr std::pair<std::string_view, std::string_view> shorthands[] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"}};

/// The grammar of one field.
struct CronField {
  std::string_view title;
  unsigned first;
  unsigned last;
  std::span<const std::string_view> names{};
  /// `last + 1` is another number for `first`.
  bool wraps = false;

  [[nodiscard]] CronFields::Values parse(std::string_view list) const {
    CronFields::Values values;
    const auto add_items = [&] {
      for (std::size_t start = 0; start <= list.size();) {
        const std::size_t comma = std::min(list.find(',', start), list.size());
        values |= item(list.substr(start, comma - start));
        start = comma + 1;
      }
    };
    explaining(add_items, "in the ", title, " '", list, "'");
    return values;
  }

  [[nodiscard]] CronFields::Values item(std::string_view text) const {
    const std::size_t slash = text.find('/');
    const std::string_view range = text.substr(0, slash);
    unsigned from = first;
    unsigned to = last;
    if (const std::size_t dash = range.find('-'); dash != std::string_view::npos) {
      from = value(range.substr(0, dash));
      to = value(range.substr(dash + 1));
      if (wraps && to == first && from != first) to = last + 1;
      if (from > to) {
        fail(Errc::invalid_argument, "the range runs backwards; write it as two, such as ", from,
             '-', std::max(from, last), ',', first, '-', to);
      }
    } else if (range != "*") {
      from = value(range);
      to = slash == std::string_view::npos ? from : std::max(from, last);
    }

    const unsigned stride = slash == std::string_view::npos ? 1 : step(text.substr(slash + 1));
    CronFields::Values values;
    for (unsigned each = from; each <= to; each += stride) values.set(each > last ? first : each);
    return values;
  }

  [[nodiscard]] unsigned value(std::string_view text) const {
    for (unsigned i = 0; i < names.size(); ++i) {
      if (text.size() >= 3 && names[i].starts_with(text)) return first + i;
    }
    const unsigned most = wraps ? last + 1 : last;
    if (const auto found = number(text); found && *found >= first && *found <= most) return *found;
    fail(Errc::invalid_argument, "expected ", first, " to ", most,
         names.empty() ? "" : concat(" or a name such as ", names[0].substr(0, 3)), ", not '", text,
         "'");
  }

  [[nodiscard]] unsigned step(std::string_view text) const {
    const unsigned most = last - first + 1;
    if (const auto found = number(text); found && *found >= 1 && *found <= most) return *found;
    fail(Errc::invalid_argument, "expected a step of 1 to ", most, ", not '", text, "'");
  }

  static std::optional<unsigned> number(std::string_view text) {
    unsigned result = 0;
    const auto parsed = std::from_chars(text.begin(), text.end(), result);
    if (parsed.ec != std::errc{} || parsed.ptr != text.end()) return std::nullopt;
    return result;
  }
};

std::vector<std::string> lowercase_words(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) letter = std::tolower(letter, std::locale::classic());
  std::istringstream in{lower};
  in.imbue(std::locale::classic());
  return {std::istream_iterator<std::string>{in}, {}};
}

/// Every date falls on every day of the week in some year, so only a month's length can rule it
/// out.
bool has_a_date(const CronFields& fields) {
  constexpr unsigned most_days[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  for (unsigned month = 1; month <= 12; ++month) {
    for (unsigned day = 1; day <= most_days[month - 1]; ++day) {
      if (fields.months[month] && fields.days[day]) return true;
    }
  }
  return fields.either_day;
}

}  // namespace

CronFields CronFields::parse(std::string_view expression) {
  std::vector<std::string> words = lowercase_words(expression);
  if (!words.empty() && words[0].starts_with('@')) {
    for (const auto& [shorthand, meaning] : shorthands) {
      if (words.size() == 1 && words[0] == shorthand) return parse(meaning);
    }
    fail(Errc::invalid_argument,
         "the shorthands are @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly");
  }
  if (words.size() == 5) words.insert(words.begin(), "0");
  if (words.size() != 6) {
    fail(
        Errc::invalid_argument,
        "expected 5 fields (minute, hour, day of the month, month, day of the week), or 6 with the "
        "second first, and found ",
        words.size());
  }
  std::string& days = words[3];
  std::string& weekdays = words[5];
  if (days == "?") days = "*";
  if (weekdays == "?") weekdays = "*";

  const CronFields fields{
      .seconds = CronField{"second", 0, 59}.parse(words[0]),
      .minutes = CronField{"minute", 0, 59}.parse(words[1]),
      .hours = CronField{"hour", 0, 23}.parse(words[2]),
      .days = CronField{"day of the month", 1, 31}.parse(days),
      .months = CronField{"month", 1, 12, month_names}.parse(words[4]),
      .weekdays = CronField{"day of the week", 0, 6, weekday_names, true}.parse(weekdays),
      .either_day = !days.starts_with('*') && !weekdays.starts_with('*')};
  if (!has_a_date(fields)) {
    fail(Errc::invalid_argument, "it never fires, because none of its months has such a day");
  }
  return fields;
}

}  // namespace perdure::detail
