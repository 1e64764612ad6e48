#include "runtime/process/holdings.hpp"

#include <sys/stat.h>

#include "runtime/memory/context.hpp"

namespace perdure::detail {

void Holdings::locked(Address lock, Address site) noexcept {
  const Holding holding{Holding::Kind::lock, lock, site};
  if (lock_count_ < locks_.size()) {
    locks_[lock_count_++] = holding;
  } else {
    further_lock_ = holding;
    ++further_lock_count_;
  }
}

void Holdings::unlocked(Address lock) noexcept {
  for (std::size_t i = lock_count_; i-- != 0;) {
    if (locks_[i].handle == lock) {
      locks_[i] = locks_[--lock_count_];
      return;
    }
  }
  if (further_lock_count_ != 0) --further_lock_count_;
}

void Holdings::opened(int descriptor, Address site) noexcept {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) return;
  const ProcessHeapScope process_heap;
  descriptors_[descriptor] = {status.st_dev, status.st_ino, site};
}

void Holdings::closed(int descriptor) noexcept { descriptors_.erase(descriptor); }

void Holdings::nested(Holdings& holdings, Address fiber, Address site) {
  const ProcessHeapScope process_heap;
  if (nested_.size() == nested_.capacity()) {
    std::erase_if(nested_, [](const auto& held) { return held.expired(); });
    nested_.reserve(2 * nested_.size());
  }
  holdings.as_nested_ = std::make_shared<Holding>(Holding{Holding::Kind::coroutine, fiber, site});
  nested_.push_back(holdings.as_nested_);
}

std::vector<Holding> Holdings::list() const {
  std::vector<Holding> held{locks_.begin(),
                            locks_.begin() + static_cast<std::ptrdiff_t>(lock_count_)};
  if (further_lock_count_ != 0) held.push_back(further_lock_);
  for (const auto& [number, descriptor] : descriptors_) {
    // Other code may have closed it, and the number may since have been reused.
    struct stat status {};
    if (::fstat(number, &status) == 0 && status.st_dev == descriptor.device &&
        status.st_ino == descriptor.inode) {
      held.push_back(
          {Holding::Kind::descriptor, static_cast<std::uint64_t>(number), descriptor.site});
    }
  }
  for (const auto& nested : nested_) {
    if (const auto holding = nested.lock()) held.push_back(*holding);
  }
  return held;
}

}  // namespace perdure::detail
