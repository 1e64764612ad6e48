#include <perdure/detail/codec.hpp>
#include <perdure/detail/round_trip.hpp>

#include <boost/core/demangle.hpp>

#include <cmath>
#include <set>

#include "runtime/memory/context.hpp"
#include "runtime/values/digest_object.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/debug/names.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

std::string readable_name(const std::type_info& type) {
  return debug::tidy_name(boost::core::demangle(type.name()));
}

std::string short_json(const Json& json) {
  constexpr std::size_t shown_bytes = 200;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace).substr(0, shown_bytes);
}

bool is_kept_number(const Json& given, const Json& converted) {
  return given.is_number() &&
         (converted.is_number_float() ? std::isfinite(converted.get<double>())
                                      : given.get<long double>() == converted.get<long double>());
}

/// Whether all that both have is the same, and in the same order.
bool is_kept(const Json& given, const Json& converted) {
  if (converted.is_number()) return is_kept_number(given, converted);
  if (given.is_array() && converted.is_array())
    return std::ranges::equal(given, converted, is_kept);
  if (!given.is_object() || !converted.is_object()) return given == converted;
  return std::ranges::all_of(given.get_ref<const Json::object_t&>(), [&](const auto& member) {
    const auto other = converted.find(member.first);
    return other == converted.end() || is_kept(member.second, *other);
  });
}

/// Compares JSON with what a type made of it.
class ReadingCheck {
 public:
  ReadingCheck(const Json& given, Json (*convert)(const Json&), const std::type_info& type)
      : given_(given), convert_(convert), type_(type), converted_(convert(given)) {}

  void run() { compare(given_, converted_); }

 private:
  /// Each costs a conversion of the whole.
  static constexpr std::size_t max_trials = 64;

  void compare(const Json& given, const Json& converted) {
    if (given.is_object() && converted.is_object()) {
      for (const auto& [name, part] : given.get_ref<const Json::object_t&>()) {
        const auto other = converted.find(name);
        if (other == converted.end()) continue;
        path_.emplace_back(name);
        compare(part, *other);
        path_.pop_back();
      }
    } else if (given.is_array() && converted.is_array()) {
      compare_arrays(given, converted);
    } else if (converted.is_number() && (given.is_number() || given.is_boolean())) {
      if (is_kept_number(given, converted)) return;
      refuse(given, detail::concat("does not fit its type, and would become ", converted));
    } else if (given != converted && is_taken_for_anything(given)) {
      refuse(given, "is not one of its type's values, and would become " + short_json(converted));
    }
  }

  void compare_arrays(const Json& given, const Json& converted) {
    if (is_kept(given, converted)) return;
    // A set comes back in another order, and without what was in it twice.
    std::set<std::string> kept;
    for (const Json& element : converted) kept.insert(element.dump());
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (kept.contains(given[i].dump())) continue;
      path_.emplace_back(i);
      if (given.size() == converted.size()) {
        compare(given[i], converted[i]);
      } else if (++searches_ <= max_trials &&
                 std::ranges::none_of(
                     converted, [&](const Json& other) { return is_kept(given[i], other); })) {
        refuse(given[i], "does not fit its type, and would be lost");
      }
      path_.pop_back();
    }
  }

  /// A type may spell a value in its own way, as it might a date. But if nonsense in the place of
  /// `value` gives the same result, then the type did not know it, and put in a default.
  bool is_taken_for_anything(const Json& value) {
    Json::json_pointer place;
    std::string column;
    for (const Json& step : path_) {
      place /= step.is_string() ? step.get<std::string>() : step.dump();
      column += step.is_string() ? step.dump() : "[]";
    }
    if (trials_.size() == max_trials || strict_columns_.contains(column) ||
        !trials_.emplace(column, value.dump()).second) {
      return false;
    }
    Json trial = given_;
    trial[place] = "\x01 no value of any type";
    try {
      return convert_(trial) == converted_;
    } catch (...) {
      strict_columns_.insert(column);
      return false;
    }
  }

  [[noreturn]] void refuse(const Json& value, std::string_view why) const {
    std::string place;
    for (const Json& step : path_) {
      place += step.is_string() ? '.' + step.get<std::string>() : '[' + step.dump() + ']';
    }
    fail(Errc::invalid_argument, short_json(value), " ", why, ", in `", readable_name(type_), place,
         "`");
  }

  const Json& given_;
  Json (*convert_)(const Json&);
  const std::type_info& type_;
  Json converted_;
  std::size_t searches_ = 0;
  /// The names and indices that lead to what is being compared.
  std::vector<Json> path_;
  std::set<std::pair<std::string, std::string>> trials_;
  /// Where the type refuses nonsense by itself.
  std::set<std::string> strict_columns_;
};

}  // namespace

void require_faithful_reading(const Json& given, Json (*convert)(const Json&),
                              const std::type_info& type) {
  if (!has_stored_messages(given)) return ReadingCheck{given, convert, type}.run();
  ReadingCheck{without_stored_messages(given), convert, type}.run();
}

void require_same_members(const void* value, const void* read_back, TypeProbe probe,
                          const std::type_info& type) {
  const ProcessHeapScope process_heap;
  Program& program = this_program();
  const Type* layout = program.debug_info().type_of_pointee(static_cast<Address>(probe));
  if (layout == nullptr) return;
  // A pointer that the conversion omits may lead to what another thread is changing, so pointers
  // are followed only once both sides are known to have the same ones.
  for (const auto pointers : {SmartPointers::are_null_or_not, SmartPointers::are_followed}) {
    const auto before = digest_owned_members(program, value, *layout, pointers);
    const auto after = digest_owned_members(program, read_back, *layout, pointers);
    for (std::size_t i = 0; i < std::min(before.size(), after.size()); ++i) {
      if (!before[i].digest.contradicts(after[i].digest)) continue;
      fail(Errc::invalid_argument, "the member `", before[i].name, "` of `", readable_name(type),
           "` would not come back from JSON as it is; convert all of it in to_json and from_json, "
           "or declare `static constexpr bool perdure_may_lose_members = true` in its class");
    }
    if (program.facts_of(*layout).is_wholly_readable) return;
  }
}

void fail_as_other_enumerator(const std::type_info& type, std::int64_t number, const Json& json) {
  fail(Errc::invalid_argument, "the value ", number, " of `", readable_name(type),
       "` is written as ", short_json(json),
       ", which is read as another; give each enumerator a JSON form of its own");
}

void fail_as_unequal(const std::type_info& type) {
  fail(Errc::invalid_argument, "a `", readable_name(type),
       "` would not come back from JSON equal to what it is; its to_json or from_json loses a "
       "member or an enumerator");
}

void fail_as_empty_optional(const std::type_info& type) {
  fail(Errc::invalid_argument, "a `", readable_name(type),
       "` holds a value whose JSON is null, so it would come back empty");
}

}  // namespace perdure::detail
