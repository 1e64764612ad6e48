#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// Variables that are the process's own, so that no result depends on what they hold. A
/// `thread_local`'s addresses are relative to `any_thread`. Thread-safe, on the process heap.
class DeclaredVariables {
 public:
  void add(Range memory);
  /// By its name, in which a final `*` stands for any ending.
  void add(std::string_view pattern);

  /// Rises with each new declaration.
  [[nodiscard]] std::uint64_t count() const { return count_.load(std::memory_order_acquire); }
  [[nodiscard]] bool contains(Address address) const;
  /// What is not declared of `parts`, which are in order. `name` is that of their variable.
  [[nodiscard]] std::vector<Range> rest_of(std::vector<Range> parts, std::string_view name) const;

 private:
  mutable std::mutex mutex_;
  std::vector<Range> ranges_;
  std::vector<std::string> patterns_;
  std::atomic<std::uint64_t> count_ = 0;
};

/// What the program has declared. It may do so before `main`, or after it.
DeclaredVariables& declared_variables();

}  // namespace perdure::detail
