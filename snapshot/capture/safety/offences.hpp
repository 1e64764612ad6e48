#pragma once

#include <string>
#include <unordered_set>
#include <vector>

namespace perdure::detail {

/// The reasons to refuse one snapshot, which one message reports together.
class Offences {
 public:
  /// `offence` names a cause and, after a semicolon, a remedy. It is left out if it repeats an
  /// earlier one, or differs only in the indexes of an element.
  void add(std::string offence);

  [[nodiscard]] bool empty() const { return listed_.empty(); }
  /// Whether so many are known that another is not worth the time that naming it takes.
  [[nodiscard]] bool is_full() const { return offered_ >= max_offered; }

  /// Throws `Errc::snapshot_refused` unless it is empty. Each offence has a line.
  void refuse_if_any() const;

 private:
  static constexpr std::size_t max_offered = 500;

  std::vector<std::string> listed_;
  std::unordered_set<std::string> keys_;
  std::size_t offered_ = 0;
};

}  // namespace perdure::detail
