#pragma once

// Worker processes, and a load whose results and effects can be checked from outside.

#include <perdure/postgres.hpp>

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <sstream>

#include "tests/support/postgres.hpp"
#include "tests/support/process.hpp"
#include "tests/tasks/support.hpp"

namespace perdure::test {

inline std::size_t count_lines(const std::string& text, std::string_view prefix) {
  return static_cast<std::size_t>(std::ranges::count_if(
      lines_of(text), [&](const std::string& line) { return line.starts_with(prefix); }));
}

/// A store, with a file for its steps' effects and a client.
struct Site {
  /// With no URL, it is a SQLite file.
  explicit Site(const std::string& url = {})
      : location(url.empty() ? (folder / "db").string() : url),
        store(url.empty() ? sqlite(location) : postgres(location)),
        client({.store = store, .store_timeout = 2min}) {
    write_file(folder / "effects", "");
  }

  /// `compiler` is GNU or Clang, whose builds cannot use each other's snapshots.
  [[nodiscard]] std::unique_ptr<Process> worker(const std::string& compiler = "GNU",
                                                const Texts& options = {},
                                                const std::string& by_way_of = {}) const {
    Texts command{build_dir() / "programs" / compiler / "task-worker",
                  by_way_of.empty() ? location : by_way_of, folder / "effects"};
    command.insert(command.end(), options.begin(), options.end());
    return std::make_unique<Process>(command);
  }

  [[nodiscard]] Texts effects() const { return lines_of(read_file(folder / "effects")); }

  TempDir folder;
  std::string location;
  Store store;
  Runtime client;
};

inline void await_line(const Process& process, std::string_view prefix) {
  eventually([&] { return count_lines(process.output_so_far(), prefix) != 0; });
}

/// Submits and signals `squares` tasks from several threads, for as long as it takes.
class Load {
 public:
  /// One task in eight goes to the queue `limited`.
  Load(Runtime& client, int count, Duration pause) : client_(&client), count_(count) {
    for (auto& thread : threads_) {
      thread = std::async(std::launch::async, [this, pause] {
        for (int n = 0; (n = next_++) < count_; std::this_thread::sleep_for(pause)) {
          client_->submit({.queue = is_limited(n) ? "limited" : "default"}, "squares", id(n), n);
          for (const int more : {n + 1, 1000, 0}) client_->signal(id(n), "add", more);
        }
      });
    }
  }

  static std::string id(int n) { return "t" + std::to_string(n); }
  static bool is_limited(int n) { return n % 8 == 0; }
  [[nodiscard]] bool is_submitted() const { return next_ >= count_; }

  /// Every request was acknowledged, so each must show in a result.
  void check_results() {
    for (auto& thread : threads_) thread.get();
    int wrong = 0;
    for (int n = 0; n < count_; ++n) {
      std::int64_t expected = n + 1 + 1000;
      for (std::int64_t k = n; k < n + 10; ++k) expected += k * k;
      const auto task = client_->handle<std::int64_t>(id(n));
      if (!task.wait_for(2min)) FAIL(id(n) << " is still " << to_string(task.status()));
      wrong += task.get() != expected ? 1 : 0;
    }
    CHECK(wrong == 0);
  }

 private:
  Runtime* client_;
  int count_;
  std::atomic<int> next_ = 0;
  std::array<std::future<void>, 8> threads_;
};

}  // namespace perdure::test
