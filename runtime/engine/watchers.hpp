#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "runtime/store/batch.hpp"
#include "schema/base/mutex.hpp"

namespace perdure::detail {

/// Something that a client's thread waits for.
class Latch {
 public:
  void open() {
    const Lock lock{mutex_};
    open_ = true;
    opened_.notify_all();
  }

  /// Returns whether it is open.
  bool wait_for(Duration timeout) {
    Lock lock{mutex_};
    const auto is_open = [&]() PERDURE_REQUIRES(mutex_) { return open_; };
    return open_ || (timeout > Duration{} && opened_.wait_for(lock, timeout, is_open));
  }

 private:
  Mutex mutex_;
  std::condition_variable opened_;
  bool open_ PERDURE_GUARDED_BY(mutex_) = false;
};

/// Who in this process is waiting for news of which task. Any thread may call it.
class Watchers {
 public:
  enum class News : std::uint8_t { settled, published };
  using Token = std::pair<TaskKey, std::uint64_t>;

  /// `tell` is called once: when the task settles, when it publishes if that is `wanted`, or at
  /// `close`, which may have been already.
  Token add(TaskKey task, News wanted, std::function<void()> tell);
  void remove(Token token);

  void tell(TaskKey task, News news);
  [[nodiscard]] std::vector<TaskKey> tasks();

  void close();
  [[nodiscard]] bool closed();

 private:
  struct Watcher {
    News wanted;
    std::function<void()> tell;
  };

  Mutex mutex_;
  std::map<Token, Watcher> watchers_ PERDURE_GUARDED_BY(mutex_);
  std::uint64_t next_number_ PERDURE_GUARDED_BY(mutex_) = 0;
  bool closed_ PERDURE_GUARDED_BY(mutex_) = false;
};

}  // namespace perdure::detail
