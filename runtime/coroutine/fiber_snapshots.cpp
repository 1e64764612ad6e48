#include "runtime/coroutine/fiber_snapshots.hpp"

#include <optional>

#include "runtime/coroutine/externals.hpp"
#include "runtime/trace/events.hpp"
#include "schema/base/text.hpp"
#include "snapshot/capture.hpp"
#include "snapshot/format/saved_state.hpp"

namespace perdure::detail {

namespace {

std::string spell(const Signature& signature) {
  return concat("Coroutine<", signature.out, ", ", signature.in, ", ", signature.result, ">");
}

/// Gives `capture` the fiber's image and its plan, and records the outcome in the trace.
template <class Capture>
SnapshotInfo take(Fiber& fiber, const Signature& signature, const SnapshotOptions& options,
                  const Capture& capture) {
  const ProcessHeapScope process_heap;
  const std::uint64_t start_cycles = read_cycles();
  try {
    this_program().require_pinned("snapshot");
    Image image = fiber.image();
    image.signature = signature;
    image.externals = explaining([&] { return save_externals(image.owner.cookie); },
                                 "cannot snapshot `", image.name, "`");
    Plan plan = plan_snapshot(this_program(), image, options);
    SnapshotInfo info = capture(image, plan);
    record_snapshot(fiber.name(), fiber.owner(), start_cycles,
                    {info.stack_bytes + info.block_bytes, info.blocks, info.blocks_left_out},
                    false);
    return info;
  } catch (...) {
    record_snapshot(fiber.name(), fiber.owner(), start_cycles, {}, true);
    throw;
  }
}

void require_same_program(const SavedState& saved, const Signature& wanted) {
  if (saved.info().build_id != this_program().build_id()) {
    fail(Errc::wrong_build, "it was saved by build ", saved.info().build_id, ", and this is build ",
         this_program().build_id(), "; only the executable that saved it can resume it");
  }
  const Signature& signature = saved.description().signature;
  if (signature.identity != wanted.identity) {
    fail(Errc::wrong_type, "it is a ", spell(signature), ", and not this ", spell(wanted));
  }
}

}  // namespace

Snapshot snapshot_fiber(Fiber& fiber, const Signature& signature, const SnapshotOptions& options) {
  std::optional<Snapshot> taken;
  take(fiber, signature, options, [&](const Image& image, const Plan& plan) {
    return taken.emplace(capture(image, plan)).info();
  });
  return *taken;
}

SnapshotInfo save_fiber(Fiber& fiber, const Signature& signature, const SnapshotOptions& options,
                        const std::filesystem::path& path, const SnapshotKeys& keys) {
  return take(fiber, signature, options, [&](const Image& image, const Plan& plan) {
    return capture_to_file(image, plan, path, keys);
  });
}

FiberPtr resume_fiber(const Snapshot& snapshot, const Signature& signature,
                      const ResumeOptions& options, const Revival& revival) {
  const ProcessHeapScope process_heap;
  const SavedState& saved = SnapshotAccess::state(snapshot);
  const SnapshotInfo& info = saved.info();
  const std::uint64_t bytes = info.stack_bytes + info.block_bytes;
  const std::uint64_t start_cycles = read_cycles();
  try {
    this_program().require_pinned("resume");
    FiberPtr fiber = explaining(
        [&] {
          require_same_program(saved, signature);
          return Fiber::restore(saved, options, revival);
        },
        "cannot resume `", info.name, "`");
    record_resume(info.name, fiber->owner(), start_cycles, bytes, false);
    return fiber;
  } catch (...) {
    record_resume(info.name, info.owner, start_cycles, bytes, true);
    throw;
  }
}

}  // namespace perdure::detail
