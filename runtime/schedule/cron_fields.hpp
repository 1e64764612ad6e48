#pragma once

#include <bitset>
#include <string_view>

namespace perdure::detail {

/// The values that each field of a cron expression allows. Some day of some year fits them.
struct CronFields {
  using Values = std::bitset<60>;

  Values seconds;
  Values minutes;
  Values hours;
  /// From 1.
  Values days;
  /// From 1.
  Values months;
  /// From 0 for Sunday.
  Values weekdays;
  /// A day need fit only one of `days` and `weekdays`.
  bool either_day = false;

  /// Throws `Errc::invalid_argument`, naming the field.
  static CronFields parse(std::string_view expression);
};

}  // namespace perdure::detail
