#include "runtime/engine/watchers.hpp"

#include <utility>

namespace perdure::detail {

Watchers::Token Watchers::add(TaskKey task, News wanted, std::function<void()> tell) {
  Lock lock{mutex_};
  const Token token{task, next_number_++};
  if (closed_) {
    lock.unlock();
    tell();
  } else {
    watchers_.emplace(token, Watcher{wanted, std::move(tell)});
  }
  return token;
}

void Watchers::remove(Token token) {
  const Lock lock{mutex_};
  watchers_.erase(token);
}

void Watchers::tell(TaskKey task, News news) {
  std::vector<std::function<void()>> told;
  {
    const Lock lock{mutex_};
    for (auto at = watchers_.lower_bound({task, 0});
         at != watchers_.end() && at->first.first == task;) {
      if (news == News::settled || at->second.wanted == news) {
        told.push_back(std::move(at->second.tell));
        at = watchers_.erase(at);
      } else {
        ++at;
      }
    }
  }
  for (const auto& call : told) call();
}

std::vector<TaskKey> Watchers::tasks() {
  std::vector<TaskKey> keys;
  const Lock lock{mutex_};
  for (const auto& [token, watcher] : watchers_) {
    if (keys.empty() || keys.back() != token.first) keys.push_back(token.first);
  }
  return keys;
}

void Watchers::close() {
  Lock lock{mutex_};
  closed_ = true;
  const auto told = std::exchange(watchers_, {});
  lock.unlock();
  for (const auto& [token, watcher] : told) watcher.tell();
}

bool Watchers::closed() {
  const Lock lock{mutex_};
  return closed_;
}

}  // namespace perdure::detail
