#include "snapshot/inspect/input.hpp"

#include <fcntl.h>

#include "schema/base/file.hpp"
#include "schema/base/text.hpp"
#include "snapshot/format/lz4_frame.hpp"
#include "snapshot/format/saved_state.hpp"
#include "snapshot/format/signing.hpp"
#include "snapshot/format/state_limits.hpp"

namespace perdure::detail::inspect {
namespace {

constexpr std::size_t piece_bytes = 1024 * 1024;

/// perdure writes `State.state` right after the build, and the Go writer never does.
bool has_header(Bytes state) {
  constexpr std::byte header_key{0x12};
  Bytes rest = state.subspan(1);
  const std::uint64_t build_bytes = take_varint(rest);
  return build_bytes < rest.size() && rest[build_bytes] == header_key;
}

}  // namespace

std::variant<Snapshot, GoState> read_input(const std::filesystem::path& path) {
  const File file{path, O_RDONLY};
  ByteBuffer piece;
  const ByteSource read = [&file, room = piece.room(piece_bytes)] { return file.read(room); };

  const Bytes start = read();
  if (start.empty()) fail(Errc::unrecognized, "it is empty");
  if (starts_like_signed(start)) return SnapshotAccess::wrap(read_signed(start, read, {}));
  if (starts_like_lz4_frame(start)) return SnapshotAccess::wrap(read_state_frame(start, read));
  if (!starts_like_bare_state(start)) {
    fail(Errc::unrecognized, "it is neither a perdure snapshot nor a coroutine.v1 state");
  }

  ByteBuffer state;
  for (Bytes bytes = start; !bytes.empty(); bytes = read()) state.append(bytes);
  if (has_header(state.bytes())) return SnapshotAccess::wrap(std::move(state));
  return GoState{std::move(state)};
}

}  // namespace perdure::detail::inspect
