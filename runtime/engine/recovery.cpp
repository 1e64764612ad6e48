#include "runtime/engine/recovery.hpp"

#include "runtime/engine/snapshot_seal.hpp"
#include "runtime/task/failures.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

/// Why the claim's snapshot is not worth reading, or empty.
std::string reason_to_skip(const Workshop& workshop, const Claim& claim) {
  const Program& program = this_program();
  if (!program.not_pinned_because().empty()) {
    return concat("the executable is not pinned: ", program.not_pinned_because());
  }
  if (!claim.snapshot_build_id) return "the task has no snapshot";
  if (*claim.snapshot_build_id != program.build_id()) {
    return concat("its snapshot is from build ", *claim.snapshot_build_id, ", and this is build ",
                  program.build_id());
  }
  if (claim.distrust_snapshot) return "the task crashed after an earlier resume from its snapshot";
  if (workshop.rehearsal != nullptr && workshop.rehearsal->ignores_snapshots) {
    return "the crash sweep is trying this route";
  }
  return {};
}

}  // namespace

Journal stored_journal(std::shared_ptr<Connection> store, TaskKey task, std::uint64_t length) {
  return {[store = std::move(store), task](std::uint64_t from) {
            return store->read_journal(task, from);
          },
          length};
}

Recovery recover(const Workshop& workshop, const Claim& claim) {
  const Definition& definition = workshop.definitions.at(claim.name);
  const TaskIdentity identity{claim.id, claim.name, {claim.cookie, claim.lease.generation}};
  const Journal journal = stored_journal(workshop.reader, claim.lease.task, claim.entries);
  const bool is_new = !claim.started && claim.entries == 0;

  std::string reason = is_new ? "" : reason_to_skip(workshop, claim);
  if (!is_new && reason.empty()) {
    const std::optional<StoredSnapshot> snapshot = workshop.reader->read_snapshot(claim.lease.task);
    try {
      if (!snapshot) fail(Errc::corrupt, "its snapshot is gone");
      check_seal(*snapshot, claim, workshop.options.snapshots.keys);
      return {.execution = std::make_shared<Execution>(
                  definition, identity, *workshop.surroundings, journal, *snapshot,
                  ResumeOptions{.checks = workshop.options.snapshots.checks}),
              .route = RecoveryRoute::snapshot,
              .position = snapshot->position};
    } catch (...) {
      reason = describe_exception(std::current_exception(), Errc::task_failed).message;
    }
  }
  return {std::make_shared<Execution>(
              definition, identity, *workshop.surroundings, journal, claim.input,
              Progress{.next_sequence = claim.first_sequence, .clock = claim.clock},
              workshop.options.stack_bytes),
          is_new ? RecoveryRoute::start : RecoveryRoute::journal, std::move(reason)};
}

}  // namespace perdure::detail
