// Taking and resuming snapshots, as `Coroutine` offers them.

#include <perdure/coroutine.hpp>

#include <boost/core/demangle.hpp>

#include <algorithm>

#include "runtime/coroutine/fiber_snapshots.hpp"
#include "runtime/process/allocate.hpp"
#include "snapshot/format/saved_state.hpp"

namespace perdure::detail {

namespace {

using boost::core::demangle;

Signature signature_of(const CoroutineTypes& types) {
  const ProcessHeapScope process_heap;
  return {demangle(types.out.name()), demangle(types.in.name()), demangle(types.result.name()),
          address_of(&types.channel)};
}

}  // namespace

Core::Core(const Snapshot& snapshot, const CoroutineTypes& types, const ResumeOptions& options)
    : name_(snapshot.info().name) {
  fiber_ = resume_fiber(snapshot, signature_of(types), options,
                        {.generation = snapshot.info().owner.generation + 1});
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
  return snapshot_fiber(suspended("snapshot"), signature_of(types), options);
}

SnapshotInfo Core::save_snapshot(const CoroutineTypes& types, const std::filesystem::path& path,
                                 const SnapshotKeys& keys, const SnapshotOptions& options) const {
  const SnapshotInfo info =
      save_fiber(suspended("snapshot"), signature_of(types), options, path, keys);
  // The caller may be a coroutine, which needs a copy in its own heap.
  return SnapshotInfo{info};
}

}  // namespace perdure::detail
