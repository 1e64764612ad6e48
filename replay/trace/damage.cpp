#include "replay/trace/damage.hpp"

#include <algorithm>
#include <string>
#include <string_view>

namespace perdure::detail {

void DamageLog::add(const Error& error) {
  constexpr std::size_t most_places = 8;
  // A reader that seeks back meets the same damage again.
  if (std::ranges::count(first_, std::string_view{error.what()}, &Error::what) > 0) return;
  if (first_.size() < most_places) {
    first_.push_back(error);
  } else {
    has_more_ = true;
  }
}

std::optional<Error> DamageLog::error() const {
  if (first_.empty()) return std::nullopt;
  std::string message;
  for (const Error& error : first_)
    message.append(message.empty() ? "" : "; ").append(error.what());
  return Error{first_.front().code(), message + (has_more_ ? "; and there is more damage" : "")};
}

}  // namespace perdure::detail
