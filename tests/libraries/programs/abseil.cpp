// Abseil.

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include "program.hpp"

namespace suite {
namespace {

// The seed of its hashes is the address of one of the library's variables.
PROGRAM(abseil_hash_map, hazard_free_if_static) {
  absl::flat_hash_map<int, int> visits;
  for (int round = 0; round < rounds; ++round) {
    for (int page = 0; page < 300; ++page) ++visits[page * 17];
    yield();
  }
  return text(visits.size(), visits[34]);
}

int distinct_remainders(int divisor) {
  absl::flat_hash_map<int, int> seen;
  for (int n = 0; n < 300; ++n) ++seen[n * n % divisor];
  return static_cast<int>(seen.size());
}

PROGRAM(abseil_hash_map_for_each_round, hazard_free) {
  int total = 0;
  for (int round = 0; round < rounds; ++round) {
    total += distinct_remainders(50 + round);
    yield();
  }
  return text(total);
}

PROGRAM(abseil_ordered_containers, hazard_free) {
  absl::btree_set<int> free_slots;
  absl::InlinedVector<int, 2> firsts;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 200; ++i) free_slots.insert(i * 31 % 997 - round);
    firsts.push_back(*free_slots.begin());
    yield();
  }
  return text(free_slots.size(), firsts.back());
}

PROGRAM(abseil_strings_and_durations, hazard_free) {
  std::string report;
  absl::Duration total;
  for (const absl::string_view field : absl::StrSplit("90s,2h,15ms", ',')) {
    absl::Duration duration;
    absl::ParseDuration(field, &duration);
    total += duration;
    absl::StrAppend(&report, absl::StrFormat("%8s|", absl::FormatDuration(total)));
    yield();
  }
  return report;
}

absl::flat_hash_map<int, int> page_views{{1, 0}, {2, 0}};

PROGRAM(abseil_global_hash_map, outside_state) {
  int last = 0;
  for (int round = 0; round < rounds; ++round) {
    last = ++page_views[2];
    yield();
  }
  return text(last);
}

}  // namespace
}  // namespace suite
