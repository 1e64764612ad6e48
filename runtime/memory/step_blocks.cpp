#include "runtime/memory/step_blocks.hpp"

#include <perdure/allocation_span.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace perdure::detail {

namespace {

struct StepBlock {
  Owner owner;
  std::uint64_t size = 0;
  std::uint64_t alignment = 0;
};

/// Set while the table allocates or frees for itself.
[[gnu::tls_model("initial-exec")]] constinit thread_local bool in_step_table = false;

/// Any thread may free a step's block, and its span needs the owner.
struct StepTable {
  std::mutex mutex;
  std::unordered_map<Address, StepBlock> blocks;
};

StepTable& table_of(Address block) {
  constexpr std::size_t table_count = 61;
  // Never destroyed: statics free such blocks while the process exits.
  static auto& tables = *new std::array<StepTable, table_count>;
  return tables.at(block / 16 % table_count);
}

template <class Use>
auto with_table_of(Address block, Use use) {
  in_step_table = true;
  const RuntimeWorkScope runtime_work;
  StepTable& table = table_of(block);
  const std::lock_guard lock{table.mutex};
  const auto result = use(table.blocks);
  in_step_table = false;
  return result;
}

AllocationSource step_source(Owner owner) { return {AllocationProducer::process, 0, owner}; }

void* allocate_watched(std::size_t size, std::size_t alignment) noexcept {
  void* block = nullptr;
  if (::posix_memalign(&block, std::max(alignment, sizeof block), size) != 0) return nullptr;
  if (block_watch != nullptr) block_watch->add({address_of(block), address_of(block) + size});
  return block;
}

}  // namespace

void* allocate_for_step(std::size_t size, std::size_t alignment, Address site) noexcept {
  if (!allocations_observed() || step_owner.cookie == 0) return allocate_watched(size, alignment);
  const StepBlock facts{step_owner, size, alignment};
  AllocationSpan span{
      step_source(facts.owner),
      AllocationRequest{.len = size, .alignment = alignment, .return_address = site}};
  void* block = allocate_watched(size, alignment);
  if (block == nullptr) return nullptr;
  if (span.operation_id() != 0) {
    with_table_of(address_of(block), [&](auto& blocks) {
      if (blocks.insert_or_assign(address_of(block), facts).second) ++live_step_blocks;
      return true;
    });
  }
  span.finish(address_of(block));
  return block;
}

void free_maybe_of_step(void* block, Address site) noexcept {
  const Address address = address_of(block);
  BlockWatch::remove(address);
  const auto take = [&](auto& blocks) -> std::optional<StepBlock> {
    const auto found = blocks.extract(address);
    return found ? std::optional{found.mapped()} : std::nullopt;
  };
  const bool may_be_listed = !in_step_table && live_step_blocks != 0;
  if (const auto facts = may_be_listed ? with_table_of(address, take) : std::nullopt) {
    --live_step_blocks;
    // Delivered first, since another thread may get the address as soon as it is free.
    AllocationSpan{step_source(facts->owner),
                   AllocationRequest{.operation = AllocationOperation::free,
                                     .old_address = address,
                                     .old_len = facts->size,
                                     .alignment = facts->alignment,
                                     .return_address = site}}
        .finish(address);
  }
  std::free(block);
}

}  // namespace perdure::detail
