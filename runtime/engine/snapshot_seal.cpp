#include "runtime/engine/snapshot_seal.hpp"

#include <array>
#include <utility>

#include "schema/base/text.hpp"
#include "snapshot/format/signing.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

namespace {

/// Given keys replace the executable's, since they are given where others can read it.
const SnapshotKeys& or_default(const SnapshotKeys& keys) {
  return keys.empty() ? this_program().key() : keys;
}

template <class Use>
void with_binding(const StoredSnapshot& snapshot, const Claim& claim, const Use& use) {
  use(std::array<std::string_view, 7>{claim.id, claim.name, std::to_string(claim.cookie),
                                      std::to_string(claim.first_sequence), snapshot.build_id,
                                      std::to_string(snapshot.position), snapshot.progress});
}

}  // namespace

StoredSnapshot sealed(StoredSnapshot snapshot, const Claim& claim, const SnapshotKeys& keys) {
  const std::vector<std::byte> frame = std::exchange(snapshot.image, {});
  snapshot.image.reserve(frame.size() + signature_bytes);
  with_binding(snapshot, claim, [&](Binding binding) {
    write_signed(
        or_default(keys), binding, [&](const ByteSink& sink) { sink(frame); },
        [&](Bytes bytes) {
          snapshot.image.insert(snapshot.image.end(), bytes.begin(), bytes.end());
        });
  });
  return snapshot;
}

void check_seal(const StoredSnapshot& snapshot, const Claim& claim, const SnapshotKeys& keys) {
  with_binding(snapshot, claim, [&](Binding binding) {
    explaining([&] { authenticate(snapshot.image, or_default(keys), binding); },
               "cannot load snapshot");
  });
}

}  // namespace perdure::detail
