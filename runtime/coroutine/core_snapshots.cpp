// Taking and resuming snapshots, as `Coroutine` offers them.

#include <perdure/coroutine.hpp>

#include <boost/core/demangle.hpp>

#include <algorithm>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/external/registry.hpp"
#include "runtime/memory/allocate.hpp"
#include "runtime/trace/events.hpp"
#include "schema/text.hpp"
#include "snapshot/capture.hpp"
#include "snapshot/executable.hpp"
#include "snapshot/format/saved_state.hpp"

namespace perdure::detail {

namespace {

using boost::core::demangle;

Signature signature_of(const CoroutineTypes& types) {
  return {demangle(types.out.name()), demangle(types.in.name()), demangle(types.result.name()),
          address_of(&types.channel)};
}

std::string spell(const Signature& signature) {
  return concat("Coroutine<", signature.out, ", ", signature.in, ", ", signature.result, ">");
}

/// Gives `capture` the fiber's image, and records the outcome in the trace.
template <class Capture>
SnapshotInfo take(Fiber& fiber, const CoroutineTypes& types, const Capture& capture) {
  const ProcessHeapScope process_heap;
  const std::uint64_t start_cycles = read_cycles();
  try {
    require_pinned("snapshot");
    Image image = fiber.image();
    image.signature = signature_of(types);
    image.externals = explaining([&] { return save_externals(image.owner.cookie); },
                                 "cannot snapshot `", image.name, "`");
    SnapshotInfo info = capture(image);
    record_snapshot(fiber.name(), fiber.owner(), start_cycles,
                    {info.stack_bytes + info.block_bytes, info.blocks, info.blocks_left_out},
                    false);
    return info;
  } catch (...) {
    record_snapshot(fiber.name(), fiber.owner(), start_cycles, {}, true);
    throw;
  }
}

void require_same_program(const SavedState& saved, const CoroutineTypes& types) {
  if (saved.info().build_id != this_executable().build_id) {
    fail(Errc::wrong_build, "it was saved by build ", saved.info().build_id, ", and this is build ",
         this_executable().build_id, "; only the executable that saved it can resume it");
  }
  const Signature& signature = saved.description().signature;
  if (signature.identity != address_of(&types.channel)) {
    fail(Errc::wrong_type, "it is a ", spell(signature), ", and not this ",
         spell(signature_of(types)));
  }
}

FiberPtr resume(const SavedState& saved, const CoroutineTypes& types,
                const ResumeOptions& options) {
  const ProcessHeapScope process_heap;
  const SnapshotInfo& info = saved.info();
  const std::uint64_t bytes = info.stack_bytes + info.block_bytes;
  const std::uint64_t start_cycles = read_cycles();
  try {
    require_pinned("resume");
    FiberPtr fiber = explaining(
        [&] {
          require_same_program(saved, types);
          return Fiber::restore(saved, options);
        },
        "cannot resume `", info.name, "`");
    record_resume(info.name, fiber->owner(), start_cycles, bytes, false);
    return fiber;
  } catch (...) {
    record_resume(info.name, info.owner, start_cycles, bytes, true);
    throw;
  }
}

}  // namespace

Core::Core(const Snapshot& snapshot, const CoroutineTypes& types, const ResumeOptions& options)
    : name_(snapshot.info().name) {
  fiber_ = resume(SnapshotAccess::state(snapshot), types, options);
  body_ = fiber_->body();
  owner_ = fiber_->owner();
  fiber_->note_holder(PERDURE_CALL_SITE);
}

bool Core::holds(const Snapshot& snapshot, const void* object) {
  const Description& saved = SnapshotAccess::state(snapshot).description();
  const auto contains = [&](Range range) { return range.contains(address_of(object)); };
  return contains(saved.stack_mapping) || std::ranges::any_of(saved.extents, contains);
}

Snapshot Core::snapshot(const CoroutineTypes& types, const SnapshotOptions& options) const {
  std::optional<Snapshot> taken;
  take(suspended("snapshot"), types,
       [&](const Image& image) { return taken.emplace(capture(image, options)).info(); });
  return *taken;
}

SnapshotInfo Core::save_snapshot(const CoroutineTypes& types, const std::filesystem::path& path,
                                 const SnapshotOptions& options) const {
  const SnapshotInfo info = take(suspended("snapshot"), types, [&](const Image& image) {
    return capture_to_file(image, options, path);
  });
  // The caller may be a coroutine, which needs a copy in its own heap.
  return SnapshotInfo{info};
}

}  // namespace perdure::detail
