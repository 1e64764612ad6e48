// A fiber's way into a snapshot, and back.

#include <algorithm>

#include "runtime/arch/switch_frame.hpp"
#include "runtime/coroutine/externals.hpp"
#include "runtime/coroutine/fiber.hpp"
#include "runtime/process/allocate.hpp"
#include "runtime/process/statics.hpp"
#include "schema/base/text.hpp"
#include "snapshot/capture/own_blocks.hpp"
#include "snapshot/capture/safety/carried.hpp"
#include "snapshot/capture/safety/required_statics.hpp"
#include "snapshot/format/saved_state.hpp"

namespace perdure::detail {

namespace {

/// Tells observers of the blocks that a resume brings, so that their later frees balance.
void announce_blocks(const SavedState& saved) {
  if (!allocations_observed()) return;
  for (SavedBlocks blocks = saved.blocks(); const auto block = blocks.next();) {
    AllocationSpan{heap_source({saved.description().owner.cookie, block->origin.generation}),
                   AllocationRequest{.len = block->region.data.size(),
                                     .alignment = block->origin.alignment,
                                     .return_address = block->origin.site}}
        .finish(block->address);
  }
}

void copy_stack(const SavedState& saved) {
  std::byte* out = pointer_to(saved.description().stack.begin);
  for (const RegionView& frame : saved.frames()) out = std::ranges::copy(frame.data, out).out;
  std::ranges::copy(saved.root().data, out);
}

}  // namespace

Image Fiber::image() {
  if (memory_.initializers != 0) {
    fail(Errc::snapshot_refused, "cannot snapshot: coroutine `", name_,
         "` is suspended inside the initializer of a static or a call_once; yield after it");
  }
  if (memory_.heap != &heap_) {
    fail(Errc::snapshot_refused, "cannot snapshot: coroutine `", name_,
         "` is suspended inside perdure::outside; yield after it");
  }
  body_->enclosing_operation = memory_.enclosing_operation;
  Image image = memory_image();
  image.holdings = holdings_.list();
  footprint_.save(this_program(), image);
  return image;
}

std::vector<std::string> Fiber::offences() { return footprint_.offences(this_program(), name_); }

Image Fiber::memory_image() {
  // The stack is read whole, with ASan's red zones.
  unpoison(stack_.usable());
  Image image;
  image.name = name_;
  image.owner = owner();
  image.stack_mapping = stack_.range();
  image.stack = {address_of(other_side_), root_.begin};
  image.root = root_;
  image.registers = registers_of(other_side_);
  image.coroutine_area = coroutine_area();
  image.errno_address = errno_address_;
  image.initializations = completed_initializations();
  heap_.describe(image);
  return image;
}

void Fiber::abandon(std::span<const Address> owned) {
  const ProcessHeapScope process_heap;
  Image image = memory_image();
  const std::vector<Ownership> ownership = find_ownership(this_program(), image, owned);
  heap_.discard(std::move(image), ownership);
  body_ = nullptr;
  abandoned_ = true;
}

FiberPtr Fiber::restore(const SavedState& saved, const ResumeOptions& options,
                        const Revival& revival) {
  const Description& description = saved.description();
  const Range mapping = description.stack_mapping;
  if (description.stack.begin < mapping.begin + Stack::guard_bytes ||
      description.root.end > location(mapping) || description.root.size() < sizeof(BodyBase)) {
    fail(Errc::corrupt, "its stack does not fit its mapping");
  }
  // Blocks keep their generation in 32 bits.
  if (revival.generation > UINT32_MAX) {
    fail(Errc::limit_exceeded, "it has been resumed ", description.owner.generation, " times");
  }
  // A saved stream points to the classic locale's facets, which libstdc++ builds on first use.
  static_cast<void>(std::locale::classic());
  const ResumeConditions conditions = conditions_of(this_program().imports(), saved);
  if (options.checks) require_initialized(this_program().executable(), conditions);

  FiberPtr fiber = place(Stack{Mapping::at(mapping)}, description.root, description.name,
                         {description.owner.cookie, revival.generation}, description.heap_limit);
  prepare_this_thread();
  if (options.checks) fiber->traps_.reserve(conditions);
  fiber->footprint_.restore(this_program(), saved.safety(), options.checks);
  load_externals(description);
  const std::vector<Address> adopted = fiber->heap_.restore(saved, revival.adopts_escaped);
  try {
    confirm_externals(description.owner.cookie);
  } catch (...) {
    fiber->heap_.free_restored(saved, saved.info().blocks, adopted);
    throw;
  }
  copy_stack(saved);
  replace_imported_words(conditions.imports);
  replace_zone_names(conditions.zones);
  for (const CarriedStatic& carried : conditions.carried) {
    adopt_initialization(carried, description.stack.begin);
  }
  fiber->stack_.announce_frames(saved.frames().size());
  fiber->other_side_ = pointer_to(description.stack.begin);
  fiber->errno_address_ = description.errno_address;
  fiber->body_ = pointer_to<BodyBase>(description.root.begin);
  fiber->memory_.enclosing_operation = fiber->body_->enclosing_operation;
  fiber->footprint_.begin(this_program(), *fiber->body_, fiber->root_, fiber->heap_);
  announce_blocks(saved);
  this_thread.latest = fiber.get();
  return fiber;
}

}  // namespace perdure::detail
