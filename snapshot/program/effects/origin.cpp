#include "snapshot/program/effects/origin.hpp"

#include <algorithm>
#include <limits>

namespace perdure::detail {

bool Origins::add(const Origin& origin) {
  // Past this many, the loads from one object are no longer told apart.
  constexpr std::ptrdiff_t most_loads = 4;
  const auto is_alike = [&](const Origin& other) {
    return other.root == origin.root && other.depth == origin.depth &&
           other.is_number == origin.is_number;
  };
  const auto first = std::ranges::find_if(all_, is_alike);
  const auto last = std::find_if_not(first, all_.end(), is_alike);
  if (std::find(first, last, origin) != last) return false;
  const bool stays_apart = origin.depth != 0 && origin.is_exact && last - first < most_loads;
  if (first == last || (stays_apart && first->is_exact)) {
    all_.insert(std::ranges::upper_bound(all_, origin), origin);
    return true;
  }

  // An inexact address in the frame stands for all above it, so it has to be the lowest.
  Origin merged = *first;
  merged.is_exact = false;
  merged.size = 0;
  if (origin.root == stack_cell && origin.offset < merged.offset)
    merged.offset = first->is_exact ? origin.offset : std::numeric_limits<std::int32_t>::min() / 2;
  if (merged == *first) return false;
  *first = merged;
  all_.erase(first + 1, last);
  return true;
}

bool Origins::add(const Origins& others) {
  if (all_ == others.all_) return false;
  if (all_.empty()) {
    all_ = others.all_;
    return true;
  }
  bool is_news = false;
  for (const Origin& origin : others) is_news = add(origin) || is_news;
  return is_news;
}

Origins Origins::moved_by(std::int64_t distance) const {
  Origins moved = *this;
  for (Origin& origin : moved.all_) {
    if (origin.depth != 0 || origin.is_number) continue;
    if (origin.root == any_thread && distance < 0) {
      origin.root += static_cast<Address>(distance);
    } else if (origin.is_exact) {
      origin.offset = static_cast<std::int32_t>(origin.offset + distance);
    }
  }
  std::ranges::sort(moved.all_);
  return moved;
}

Origins Origins::blurred() const {
  Origins result = *this;
  for (Origin& origin : result.all_) origin.is_exact = origin.is_exact && origin.depth != 0;
  return result;
}

Origins Origins::as_number() const {
  Origins numbers;
  for (Origin origin : all_) {
    if (origin.depth == 0 && (origin.is_variable() || origin.is_in_frame())) continue;
    origin.is_number = true;
    if (origin.depth == 0) origin = {.root = origin.root, .is_number = true};
    numbers.add(origin);
  }
  return numbers;
}

}  // namespace perdure::detail
