#include "snapshot/capture/safety/offences.hpp"

#include <algorithm>
#include <string_view>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

constexpr std::size_t max_shown_offences = 10;

/// `offence` without what stands in square brackets in the name that it starts with.
std::string without_indexes(std::string_view offence) {
  const std::size_t name_end = offence.starts_with('`') ? offence.find('`', 1) : 0;
  std::string key;
  int depth = 0;
  for (std::size_t i = 0; i < offence.size(); ++i) {
    if (i < name_end && offence[i] == '[') ++depth;
    if (depth <= 0 || i >= name_end) key += offence[i];
    if (i < name_end && offence[i] == ']') --depth;
  }
  return key;
}

std::string_view remedy_in(std::string_view offence) {
  return offence.substr(std::min(offence.size(), offence.find("; ")));
}

}  // namespace

void Offences::add(std::string offence) {
  ++offered_;
  if (keys_.insert(without_indexes(offence)).second) listed_.push_back(std::move(offence));
}

void Offences::refuse_if_any() const {
  if (empty()) return;
  // Each remedy gets one line before any gets a second, so that many of one kind hide no other.
  std::vector<std::vector<std::string_view>> groups;
  const auto group_of = [&](std::string_view offence) {
    return std::ranges::find(groups, remedy_in(offence),
                             [](const auto& group) { return remedy_in(group.front()); });
  };
  std::size_t shown = 0;
  for (const std::string& offence : listed_) {
    if (shown == max_shown_offences || group_of(offence) != groups.end()) continue;
    groups.push_back({offence});
    ++shown;
  }
  for (const std::string& offence : listed_) {
    const auto group = group_of(offence);
    if (shown == max_shown_offences || group == groups.end() || group->front() == offence) continue;
    group->push_back(offence);
    ++shown;
  }

  std::string message;
  for (const auto& group : groups) {
    message += concat(message.empty() ? "cannot snapshot: " : "\n  also: ", group.front());
    for (std::size_t i = 1; i < group.size(); ++i) {
      message += concat("\n  likewise: ", group[i].substr(0, group[i].find("; ")));
    }
  }
  if (shown < listed_.size()) {
    message += concat("\n  and ", is_full() ? "at least " : "", listed_.size() - shown, " more");
  }
  fail(Errc::snapshot_refused, message);
}

}  // namespace perdure::detail
