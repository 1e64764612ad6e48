#pragma once

#include <perdure/runtime.hpp>
#include <perdure/testing.hpp>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "runtime/store/connection.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/journal.hpp"

namespace perdure::test {

using namespace std::chrono_literals;
using Kind = RuntimeEvent::Kind;
using Texts = std::vector<std::string>;

/// What steps did, or a hook saw. Any thread may use it.
class Notes {
 public:
  void add(std::string note) {
    const std::lock_guard lock{mutex_};
    notes_.push_back(std::move(note));
  }

  Texts all() {
    const std::lock_guard lock{mutex_};
    return notes_;
  }

  bool has(const std::string& note) { return std::ranges::count(all(), note) != 0; }

  /// Notes the detail of each event of one kind.
  auto hook(Kind kind) {
    return [this, kind](const RuntimeEvent& event) {
      if (event.kind == kind) add(event.detail);
    };
  }

 private:
  std::mutex mutex_;
  Texts notes_;
};

/// A step's key without the task's cookie.
inline std::string short_key(const std::string& key = step_key()) {
  return key.substr(0, key.rfind('#'));
}

/// A step.
inline void note(std::string text) { service<Notes>().add(std::move(text)); }

inline std::vector<detail::Entry> journal_of(detail::Connection& store, const std::string& id) {
  const auto task = store.find(id);
  return task ? whole_journal(store, task->key) : std::vector<detail::Entry>{};
}

}  // namespace perdure::test
