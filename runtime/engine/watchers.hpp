#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/store/batch.hpp"

namespace perdure::detail {

/// Something that a client's thread waits for.
class Latch {
 public:
  void open() {
    const std::lock_guard lock{mutex_};
    open_ = true;
    opened_.notify_all();
  }

  /// Returns whether it is open.
  bool wait_for(Duration timeout) {
    std::unique_lock lock{mutex_};
    return open_ ||
           (timeout > Duration{} && opened_.wait_for(lock, timeout, [&] { return open_; }));
  }

 private:
  std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = false;
};

/// Who in this process is waiting for news of which task. Any thread may call it.
class Watchers {
 public:
  enum class News : std::uint8_t { settled, published };
  using Token = std::pair<TaskKey, std::uint64_t>;

  /// `tell` is called once: when the task settles, when it publishes if that is `wanted`, or at
  /// `close`, which may have been already.
  Token add(TaskKey task, News wanted, std::function<void()> tell);
  /// Returns false if it has been told, or is being told.
  bool remove(Token token);

  void tell(TaskKey task, News news);
  [[nodiscard]] std::vector<TaskKey> tasks();

  void close();
  [[nodiscard]] bool closed();

 private:
  struct Watcher {
    News wanted;
    std::function<void()> tell;
  };

  std::mutex mutex_;
  std::map<Token, Watcher> watchers_;
  std::uint64_t next_number_ = 0;
  bool closed_ = false;
};

}  // namespace perdure::detail
