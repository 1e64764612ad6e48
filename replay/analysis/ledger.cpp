#include "replay/analysis/ledger.hpp"

#include <algorithm>
#include <utility>

#include "gpu/common/saturating.hpp"

namespace perdure::detail {
namespace {

/// How far two threads' times may be out of step.
constexpr std::uint64_t thread_skew_ns = 10'000;

/// How many frees of one address may wait for their allocations.
constexpr std::size_t max_early_frees = 16;

/// No process holds more, so no sum of live bytes overflows.
constexpr std::uint64_t address_space_bytes = std::uint64_t{1} << 57;

/// Such an allocator's blocks are meant to go with their owner, and not one by one.
bool frees_in_bulk(AllocationProducer producer) {
  using enum AllocationProducer;
  return producer == arena || producer == bump || producer == buffer_first ||
         producer == fixed_buffer || producer == phase;
}

}  // namespace

bool SpanTime::may_precede(const SpanTime& earlier) const {
  return thread != earlier.thread && start_ns <= earlier.end_ns + thread_skew_ns;
}

void FaultCount::add(const FaultCount& more) {
  const FaultCount before = *this;
  if (blocks == 0 || more.unix_ns < unix_ns) *this = more;
  blocks = before.blocks + more.blocks;
  bytes = saturating_add(before.bytes, more.bytes);
}

void Ledger::add(const AllocationEvent& span, const SpanTime& time) {
  using enum AllocationOperation;
  const auto refuse = [&](AllocationFault fault) {
    usage_.faults[{fault, span.return_address}].add(
        {1, span.len, time.end_ns, span.owner_cookie, span.address});
  };
  if (span.operation == lifecycle) {
    if (span.succeeded) change_lifecycle(span, time);
  } else if (span.operation == free) {
    // An allocator that checks its frees reports a bad one as a failure.
    const auto found = slots_.find(span.old_address);
    if (span.succeeded || found == slots_.end() || !found->second.is_live()) take_back(span, time);
  } else if (!span.succeeded) {
    // A failed resize or remap only sends its caller the longer way.
    if (span.operation == alloc) refuse(AllocationFault::failed);
  } else if (span.len > address_space_bytes - usage_.usage.live_bytes) {
    refuse(AllocationFault::impossible_size);
  } else {
    Block block{span.len, span.return_address, span.generation, span.operation_id, time};
    std::uint64_t cookie = span.owner_cookie;
    if (const auto before = span.operation == alloc ? std::nullopt : take_back(span, time)) {
      block.site = before->site;
      block.generation = before->generation;
      cookie = slots_.at(span.old_address).cookie;
    }
    const bool stays = span.operation == resize || span.address == 0;
    allocate(stays ? span.old_address : span.address, cookie, block, span.operation == alloc);
  }
}

void Ledger::add_escaped(const AllocationEvent& block, const SpanTime& time, bool spans_recorded) {
  if (spans_recorded) {
    if (!slots_.contains(block.address)) add(block, time);
    const auto found = slots_.find(block.address);
    if (found != slots_.end() && found->second.is_live()) {
      found->second.seen_ns = time.end_ns;
      // A block that a resume took back escapes again at each eviction.
      if (std::exchange(found->second.state, State::escaped) == State::escaped) return;
    }
  }
  usage_.faults[{AllocationFault::escaped, block.return_address}].add(
      {1, block.len, time.end_ns, block.owner_cookie, block.address});
}

void Ledger::finish(bool closed) {
  for (auto& [address, slot] : slots_) {
    settle(address, slot);
    // An owner that was only evicted may yet come back for its block.
    if (slot.state == State::escaped &&
        holders_[slot.cookie].last_change == LifecycleDisposition::end) {
      report_unfreed(AllocationFault::leak, address, slot);
    } else if (slot.is_live() && closed) {
      report_unfreed(AllocationFault::live_at_close, address, slot);
    }
  }
}

void Ledger::allocate(std::uint64_t address, std::uint64_t cookie, const Block& block,
                      bool is_new) {
  Holder& holder = holders_[cookie];
  if (holder.last_change == LifecycleDisposition::end && !block.time.may_precede(holder.changed))
    holder.last_change = LifecycleDisposition::none;

  Slot& slot = slots_[address];
  // A resume announces each of its blocks, even one that escaped and so has stayed where it was.
  if (slot.state == State::escaped && slot.cookie == cookie &&
      slot.block.generation == block.generation && slot.block.bytes == block.bytes) {
    slot.seen_ns = block.time.end_ns;
    return;
  }

  if (is_new) change_usages(cookie, block, [](MemoryUse& usage) { ++usage.allocations; });
  const auto count = [&](MemoryUse& usage) { usage.add(block.bytes, block.time.end_ns); };
  const auto early = std::ranges::find_if(
      slot.early_frees, [&](const EarlyFree& each) { return block.time.may_precede(each.time); });
  if (early != slot.early_frees.end()) {
    slot.early_frees.erase(early);
    change_usages(cookie, block, count);
    change_usages(cookie, block, [&](MemoryUse& usage) { usage.remove(block.bytes); });
    return;
  }
  if (slot.is_live() && block.bytes == 0) {
    ++slot.empty_frees_owed;
    return;
  }
  if (slot.is_live()) ++(slot.block.bytes == 0 ? slot.empty_frees_owed : slot.frees_owed);
  if (slot.state == State::orphaned) report_unfreed(AllocationFault::leak, address, slot);
  release(slot, State::live);
  claim(address, cookie).block = block;
  slot.seen_ns = block.time.end_ns;
  change_usages(cookie, block, count);
}

std::optional<Ledger::Block> Ledger::take_back(const AllocationEvent& span, const SpanTime& time) {
  if (span.old_address == 0) return {};
  const auto found = slots_.find(span.old_address);
  Slot& slot = found == slots_.end() ? claim(span.old_address, span.owner_cookie) : found->second;
  if (slot.empty_frees_owed > 0 && span.old_len == 0) {
    --slot.empty_frees_owed;
    return {};
  }
  if (slot.frees_owed > 0 && (!slot.is_live() || time.may_precede(slot.block.time))) {
    --slot.frees_owed;
    return {};
  }
  if (!slot.is_live() && slot.state != State::orphaned) {
    free_what_is_not_live(slot, span, time);
    return {};
  }

  const Holder& holder = holders_[slot.cookie];
  const bool after_end =
      slot.state == State::orphaned ||
      (slot.state == State::escaped && holder.last_change == LifecycleDisposition::end);
  if (after_end && !time.may_precede(holder.changed)) {
    const auto fault = precedes_gap(holder.changed.end_ns) ? AllocationFault::unknown_free
                                                           : AllocationFault::free_after_end;
    usage_.faults[{fault, slot.block.site, span.return_address}].add(
        {1, slot.block.bytes, time.end_ns, slot.cookie, span.old_address});
  }
  release(slot, State::freed);
  slot.seen_ns = time.end_ns;
  return slot.block;
}

void Ledger::free_what_is_not_live(Slot& slot, const AllocationEvent& span, const SpanTime& time) {
  const Holder& holder = holders_[span.owner_cookie];
  FaultPlace place{AllocationFault::unknown_free, 0, span.return_address};
  std::uint64_t bytes = span.old_len;
  if (slot.state == State::freed && !precedes_gap(slot.seen_ns)) {
    place = {AllocationFault::double_free, slot.block.site, span.return_address};
    bytes = slot.block.bytes;
  } else if (holder.last_change != LifecycleDisposition::none &&
             !precedes_gap(holder.changed.end_ns)) {
    if (time.may_precede(holder.changed)) return;
    place.fault = holder.last_change == LifecycleDisposition::end
                      ? AllocationFault::free_after_end
                      : AllocationFault::free_after_invalidate;
  }
  if (slot.early_frees.size() == max_early_frees) {
    usage_.faults[slot.early_frees.front().place].add(slot.early_frees.front().count);
    slot.early_frees.erase(slot.early_frees.begin());
  }
  slot.early_frees.push_back(
      {place, {1, bytes, time.end_ns, span.owner_cookie, span.old_address}, time});
  if (place.fault != AllocationFault::double_free) slot.block = {.bytes = bytes, .time = time};
  slot.state = State::freed;
  slot.seen_ns = time.end_ns;
}

void Ledger::change_lifecycle(const AllocationEvent& span, const SpanTime& time) {
  if (span.lifecycle_disposition == LifecycleDisposition::none) return;
  const bool ends = span.lifecycle_disposition == LifecycleDisposition::end;
  Holder& holder = holders_[span.owner_cookie];
  holder.last_change = span.lifecycle_disposition;
  holder.changed = time;

  std::unordered_set<std::uint64_t> kept;
  for (const std::uint64_t address : holder.addresses) {
    Slot& slot = slots_.at(address);
    const Block& block = slot.block;
    // Inner spans are delivered first. On one thread, ids tell which began first.
    const bool is_later =
        (span.generation != 0 && block.generation > span.generation) ||
        (!ends && block.time.thread == time.thread && block.operation_id > span.operation_id);
    if (slot.state == State::live && !is_later)
      release(slot, ends && !frees_in_bulk(id_.producer) ? State::orphaned : State::unknown);

    if (slot.is_live() || slot.state == State::orphaned) {
      kept.insert(address);
      continue;
    }
    // A free that is owed cannot be told from one that this span made needless.
    slot.frees_owed = 0;
    settle(address, slot);
    slots_.erase(address);
  }
  holder.addresses = std::move(kept);
}

Ledger::Slot& Ledger::claim(std::uint64_t address, std::uint64_t cookie) {
  Slot& slot = slots_[address];
  if (const auto before = holders_.find(slot.cookie);
      slot.cookie != cookie && before != holders_.end())
    before->second.addresses.erase(address);
  slot.cookie = cookie;
  holders_[cookie].addresses.insert(address);
  return slot;
}

void Ledger::release(Slot& slot, State state) {
  if (slot.is_live())
    change_usages(slot.cookie, slot.block,
                  [&](MemoryUse& usage) { usage.remove(slot.block.bytes); });
  slot.state = state;
}

void Ledger::settle(std::uint64_t address, const Slot& slot) {
  for (const EarlyFree& early : slot.early_frees) usage_.faults[early.place].add(early.count);
  if (slot.state == State::orphaned) report_unfreed(AllocationFault::leak, address, slot);
  if (slot.frees_owed > 0) {
    usage_.faults[{AllocationFault::missing_free}].add(
        {slot.frees_owed, 0, slot.block.time.end_ns, slot.cookie, address});
  }
}

void Ledger::report_unfreed(AllocationFault fault, std::uint64_t address, const Slot& slot) {
  if (precedes_gap(slot.seen_ns)) fault = AllocationFault::missing_free;
  usage_.faults[{fault, slot.block.site}].add(
      {1, slot.block.bytes, slot.block.time.end_ns, slot.cookie, address});
}

template <class Change>
void Ledger::change_usages(std::uint64_t cookie, const Block& block, const Change& change) {
  OwnerUsage& owner = usage_.owners[cookie];
  change(usage_.usage);
  change(owner.usage);
  change(owner.generations[block.generation]);
  change(usage_.sites[block.site]);
}

}  // namespace perdure::detail
