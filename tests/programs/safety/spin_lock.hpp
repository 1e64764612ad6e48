#pragma once

#include <atomic>

namespace cases {

/// A lock that makes no call, so that only its guard shows that it is held.
class SpinLock {
 public:
  void lock() {
    while (flag_.test_and_set()) {
    }
  }
  void unlock() { flag_.clear(); }
  [[nodiscard]] bool is_held() const { return flag_.test(); }

 private:
  std::atomic_flag flag_;
};

}  // namespace cases
