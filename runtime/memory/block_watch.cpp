#include "runtime/memory/block_watch.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "runtime/memory/step_blocks.hpp"
#include "snapshot/arch/memory.hpp"

namespace perdure::detail {

namespace {

/// Guards the list of the watches on all threads' frees, and their blocks.
constinit std::mutex watch_mutex;
constinit std::atomic<BlockWatch*> shared_watches = nullptr;

std::unique_lock<std::mutex> lock_for(BlockWatch::Frees frees) {
  return frees == BlockWatch::Frees::on_any_thread ? std::unique_lock{watch_mutex}
                                                   : std::unique_lock<std::mutex>{};
}

bool has_wanted_word(Range block, const BlockWatch::Wanted& wanted) {
  bool found = false;
  for_each_word(block, coroutine_area(),
                [&](Address, Address target) { found = found || wanted(target); });
  return found;
}

}  // namespace

BlockWatch::BlockWatch(Frees frees) : frees_(frees), outer_(std::exchange(block_watch, this)) {
  if (frees_ == Frees::on_this_thread) return;
  const std::lock_guard lock{watch_mutex};
  next_ = shared_watches.exchange(this);
  ++live_step_blocks;
}

BlockWatch::~BlockWatch() {
  block_watch = outer_;
  if (frees_ == Frees::on_this_thread) return;
  const std::lock_guard lock{watch_mutex};
  --live_step_blocks;
  if (shared_watches == this) shared_watches = next_;
  for (BlockWatch* watch = shared_watches; watch != nullptr; watch = watch->next_) {
    if (watch->next_ == this) watch->next_ = next_;
  }
}

bool BlockWatch::points_to(const Wanted& wanted) const {
  const auto lock = lock_for(frees_);
  return std::ranges::any_of(blocks_, [&](const auto& block) {
    return has_wanted_word({block.first, block.second}, wanted);
  });
}

bool BlockWatch::holders_point_to(Address object, const Wanted& wanted) const {
  const auto lock = lock_for(frees_);
  Blocks unseen = blocks_;
  Blocks pending;
  for (const auto& [begin, end] : blocks_) {
    for_each_word({begin, end}, Range{object, object + 1}, [&, holder = begin](Address, Address) {
      pending.insert(unseen.extract(holder));
    });
  }
  while (!pending.empty()) {
    const Range block{pending.begin()->first, pending.begin()->second};
    pending.erase(pending.begin());
    if (has_wanted_word(block, wanted)) return true;
    for_each_word(block, all_addresses, [&](Address, Address target) {
      auto found = unseen.upper_bound(target);
      if (found != unseen.begin() && target < (--found)->second) {
        pending.insert(unseen.extract(found));
      }
    });
  }
  return false;
}

void BlockWatch::add(Range block) noexcept {
  std::memset(pointer_to(block.begin), 0, block.size());
  const auto lock = lock_for(frees_);
  blocks_.insert_or_assign(block.begin, block.end);
}

void BlockWatch::remove(Address block) noexcept {
  if (block_watch != nullptr && block_watch->frees_ == Frees::on_this_thread) {
    block_watch->blocks_.erase(block);
  }
  if (shared_watches == nullptr) return;
  const std::lock_guard lock{watch_mutex};
  for (BlockWatch* watch = shared_watches; watch != nullptr; watch = watch->next_) {
    watch->blocks_.erase(block);
  }
}

}  // namespace perdure::detail
