#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <vector>

#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// The locks, descriptors and nested coroutines that one coroutine has taken and not given back. No
/// type says that an `int` is a socket, and an optimized `lock_guard` leaves nothing in memory, so
/// `perdure_pin` has the linker pass the executable's calls through wrappers that report here.
class Holdings {
 public:
  void locked(Address lock, Address site) noexcept;
  void unlocked(Address lock) noexcept;
  void opened(int descriptor, Address site) noexcept;
  void closed(int descriptor) noexcept;
  /// Counts the coroutine at `fiber` as held by this one, for as long as its `holdings` exist.
  void nested(Holdings& holdings, Address fiber, Address site);

  [[nodiscard]] std::vector<Holding> list() const;

 private:
  struct Descriptor {
    dev_t device;
    ino_t inode;
    Address site;
  };

  // Locking cannot allocate, since an allocator may lock. Locks past the first few are only
  // counted, and the last of them stands for all.
  std::array<Holding, 16> locks_;
  std::size_t lock_count_ = 0;
  std::size_t further_lock_count_ = 0;
  Holding further_lock_;
  std::map<int, Descriptor> descriptors_;
  std::vector<std::weak_ptr<const Holding>> nested_;
  /// How the coroutine that made this one holds it.
  std::shared_ptr<const Holding> as_nested_;
};

/// Those of the innermost coroutine that is running on this thread, or null.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Holdings* running_holdings =
    nullptr;

}  // namespace perdure::detail
