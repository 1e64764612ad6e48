#include "runtime/outside/variables/watcher.hpp"

#include <algorithm>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "runtime/memory/context.hpp"
#include "runtime/outside/variables/variable_use.hpp"

namespace perdure::detail {
namespace {

constexpr std::int64_t full_credit = 1'000'000;
constexpr std::uint64_t look_cost = 100;
/// Looking gets one part in this many of the time that passes.
constexpr std::uint64_t time_share = 32;
/// Stretches that follow each other this closely are not worth a reading of the clock each.
constexpr std::uint64_t short_stretch_cycles = 1000;
constexpr unsigned short_stretches = 16;

/// The innermost running coroutine that has a watcher.
[[gnu::tls_model("initial-exec")]] constinit thread_local Watcher* running_watcher = nullptr;
/// The time up to here has gone to one of this thread's watchers, and no other may have it too.
constinit thread_local std::uint64_t credited_at = 0;
/// The initializers of statics that have ended, and that are running, on any thread.
constinit std::atomic<std::uint64_t> ended_initializers = 0;
constinit std::atomic<std::uint64_t> running_initializers = 0;
/// When the first watcher was made, and the cost since then of looks that passed the small budget.
constinit std::atomic<std::uint64_t> first_watched_at = 0;
constinit std::atomic<std::uint64_t> cost_of_long_looks = 0;

/// A program that makes coroutines by the thousand must not walk a large variable for each.
bool can_afford_long_looks() {
  const std::uint64_t now = read_cycles();
  if (first_watched_at == 0) first_watched_at = now;
  const std::uint64_t passed = now - std::min<std::uint64_t>(first_watched_at, now);
  return cost_of_long_looks <= OwnedMemory::full_budget + passed / 8;
}

}  // namespace

Watcher::Watcher(Program& program, const WatchList& list)
    : program_(program),
      list_(&list),
      states_(list.watches.size()),
      looks_far_(can_afford_long_looks()),
      credit_(full_credit) {}

void Watcher::enter() noexcept {
  outer_ = std::exchange(running_watcher, this);
  if (!is_open_) open();
}

void Watcher::leave() noexcept {
  running_watcher = outer_;
  if (credit_ >= 0 || earns_credit()) {
    close();
  } else {
    spans_one_stretch_ = false;
  }
}

bool Watcher::earns_credit() {
  if (unclocked_ != 0) {
    --unclocked_;
    return false;
  }
  const std::uint64_t now = read_cycles();
  const std::uint64_t passed = credited_at != 0 ? now - credited_at : 0;
  credited_at = now;
  credit_ += static_cast<std::int64_t>(std::min<std::uint64_t>(passed / time_share, INT32_MAX));
  credit_ = std::min(credit_, full_credit);
  if (passed < short_stretch_cycles * short_stretches) unclocked_ = short_stretches;
  return credit_ >= 0;
}

void Watcher::settle() {
  close();
  budget_ = OwnedMemory::full_budget;
  // A change may have been undone since.
  for (std::size_t i = 0; i < states_.size(); ++i) {
    State& state = states_[i];
    if (!state.is_changed || !has_run_) continue;
    state.seen = look_at(list_->watches[i]).hash;
    state.is_changed = state.seen != state.original;
  }
  has_run_ = false;
  credit_ = full_credit;
}

std::vector<Address> Watcher::targets_of_holders() {
  std::vector<Address> words;
  for (const Watch& holder : list_->holders_of_code) {
    const std::uint64_t cost = OwnedMemory{program_, *list_->map, holder}.add_targets(words);
    credit_ -= static_cast<std::int64_t>(look_cost + cost);
  }
  return words;
}

void Watcher::change_list(const WatchList& list, bool may_have_run) {
  close();
  std::vector<State> states(list.watches.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Watch& watch = list.watches[i];
    const Watch* old = list_->find(watch.variable.begin);
    if (old != nullptr) states[i] = states_[static_cast<std::size_t>(old - list_->watches.data())];
    if (may_have_run && watch.has_write && (old == nullptr || !old->has_write))
      states[i].is_lost = true;
  }
  list_ = &list;
  states_ = std::move(states);
  if (!has_looked()) return;
  // A snapshot may come before the next stretch, and needs digests of what is watched now.
  budget_ = OwnedMemory::full_budget;
  for (std::size_t i = 0; i < states_.size(); ++i) {
    if (!states_[i].is_changed) states_[i].seen = look_at(list.watches[i]).hash;
  }
}

void Watcher::open() {
  budget_ = OwnedMemory::full_budget;
  thread_block_ = OwnedMemory::own_thread_block(program_);
  initializers_at_opening_ = ended_initializers;
  for (std::size_t i = 0; i < states_.size(); ++i) {
    if (!states_[i].is_changed) states_[i].seen = look_at(list_->watches[i]).hash;
  }
  is_open_ = spans_one_stretch_ = has_run_ = true;
}

void Watcher::close() {
  if (!std::exchange(is_open_, false)) return;
  budget_ = OwnedMemory::full_budget;
  for (std::size_t i = 0; i < states_.size(); ++i) {
    const Watch& watch = list_->watches[i];
    State& state = states_[i];
    if (state.is_changed) continue;
    const auto [hash, cost] = look_at(watch);
    // This pays for the opening too.
    credit_ -= static_cast<std::int64_t>(2 * (look_cost + cost));
    const std::uint64_t before = std::exchange(state.seen, hash);
    if (hash == before) continue;
    // Another thread may have initialized a constant static meanwhile.
    const bool others_initialize =
        ended_initializers != initializers_at_opening_ || running_initializers != 0;
    if (before == 0 && !watch.has_write && spans_one_stretch_ && others_initialize) continue;
    state.original = before;
    state.is_changed = true;
    *watch.was_changed = true;
  }
}

OwnedMemory::Digest Watcher::look_at(const Watch& watch) {
  const ProcessHeapScope process_heap;
  // An initializer that the walk itself runs must not begin another walk.
  Watcher* const running = std::exchange(running_watcher, nullptr);
  // A task that passes a large object to unknown code mostly reads it, as from a catalogue.
  const OwnedMemory::Digest digest =
      OwnedMemory{program_, *list_->map, watch, thread_block_}.digest(
          {{address_of(this), address_of(states_.data())}, heap_},
          looks_far_ && !is_task_ ? budget_ : OwnedMemory::small_budget,
          is_task_ && !watch.has_write);
  budget_ -= std::min(budget_, digest.cost);
  if (!is_task_ && digest.cost > 2 * OwnedMemory::small_budget) cost_of_long_looks += digest.cost;
  running_watcher = running;
  return digest;
}

void before_initializer() noexcept {
  for (Watcher* watcher = running_watcher; watcher != nullptr; watcher = watcher->outer_) {
    watcher->close();
  }
  ++running_initializers;
}

void after_initializer() noexcept {
  ++ended_initializers;
  --running_initializers;
  for (Watcher* watcher = running_watcher; watcher != nullptr; watcher = watcher->outer_) {
    watcher->open();
  }
}

}  // namespace perdure::detail
