#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

class BlockWatch;

/// The innermost watch of this thread.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local BlockWatch* block_watch = nullptr;

/// Lists the blocks that this thread's `new` takes from the process heap while it exists, and that
/// are still live. That shows what an object of any type points to, once it has been copied.
class BlockWatch {
 public:
  /// Who may free the blocks during the watch. Watching all threads slows every `delete`.
  enum class Frees : std::uint8_t { on_this_thread, on_any_thread };
  /// A test of a word, which must not allocate.
  using Wanted = std::function<bool(Address)>;

  explicit BlockWatch(Frees frees);
  ~BlockWatch();
  BlockWatch(const BlockWatch&) = delete;
  BlockWatch& operator=(const BlockWatch&) = delete;

  /// Whether any of the blocks has an address in the coroutine area that is `wanted`.
  [[nodiscard]] bool points_to(const Wanted& wanted) const;
  /// The same, but only for the blocks that point to `object`, and those that they lead to.
  [[nodiscard]] bool holders_point_to(Address object, const Wanted& wanted) const;

  /// Zeroes a new block, so that what an earlier one left there is not taken for its own.
  void add(Range block) noexcept;
  /// Tells the watches of a block that is about to be freed.
  static void remove(Address block) noexcept;

 private:
  /// The lists are changed inside `new` and `delete`, and so cannot use them.
  template <class T>
  struct Malloc {
    using value_type = T;
    Malloc() = default;
    template <class Other>
    explicit Malloc(const Malloc<Other>& /*other*/) {}
    T* allocate(std::size_t count) {
      void* memory = std::calloc(count, sizeof(T));
      return memory != nullptr ? static_cast<T*>(memory) : throw std::bad_alloc{};
    }
    void deallocate(T* memory, std::size_t /*count*/) { std::free(memory); }
    bool operator==(const Malloc&) const = default;
  };
  /// The end of each block, by its start.
  using Blocks = std::map<Address, Address, std::less<>, Malloc<std::pair<const Address, Address>>>;

  const Frees frees_;
  BlockWatch* const outer_;
  /// The next of those that watch all threads.
  BlockWatch* next_ = nullptr;
  Blocks blocks_;
};

}  // namespace perdure::detail
