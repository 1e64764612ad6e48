#include <perdure/snapshot.hpp>

#include <fcntl.h>

#include "schema/base/file.hpp"
#include "schema/base/text.hpp"
#include "schema/base/write_behind.hpp"
#include "snapshot/capture.hpp"
#include "snapshot/capture/plan.hpp"
#include "snapshot/capture/state_writer.hpp"
#include "snapshot/format/lz4_frame.hpp"
#include "snapshot/format/saved_state.hpp"
#include "snapshot/format/signing.hpp"
#include "snapshot/format/state_limits.hpp"

namespace perdure::detail {

namespace {

constexpr std::size_t read_piece_bytes = 1024 * 1024;

Snapshot decode_snapshot(const ByteSource& source, const SnapshotKeys& keys) {
  const Bytes start = source();
  if (start.empty()) fail(Errc::unrecognized, "it is empty");
  if (!keys.empty() || starts_like_signed(start)) {
    return SnapshotAccess::wrap(read_signed(start, source, keys));
  }
  if (starts_like_bare_state(start)) {
    fail(Errc::unsupported,
         "it is a bare coroutine.v1 state, as the Go writer saves them; `perdure inspect` reads "
         "those, but perdure cannot resume one");
  }
  if (!starts_like_lz4_frame(start)) fail(Errc::unrecognized, "it is not a perdure snapshot");
  return SnapshotAccess::wrap(read_state_frame(start, source));
}

void encode_snapshot(const std::function<void(const ByteSink&)>& produce, const SnapshotKeys& keys,
                     const ByteSink& out) {
  write_signed(
      keys, {}, [&](const ByteSink& sink) { write_lz4_frame(produce, sink); }, out);
}

void save_state(const std::filesystem::path& path, const SnapshotKeys& keys,
                const std::function<void(const ByteSink&)>& produce) {
  explaining(
      [&] {
        replace_file(path, [&](const ByteSink& file) {
          write_behind([&](const ByteSink& sink) { encode_snapshot(produce, keys, sink); }, file);
        });
      },
      "cannot save snapshot ", path.native());
}

}  // namespace

Snapshot capture(const Image& image, const Plan& plan) {
  return explaining(
      [&] {
        ByteBuffer encoded;
        encoded.room(estimate_state_bytes(image, plan));
        const auto info = write_state(image, plan, [&](Bytes bytes) { encoded.append(bytes); });
        return SnapshotAccess::wrap(std::move(encoded), info);
      },
      "cannot snapshot");
}

SnapshotInfo capture_to_file(const Image& image, const Plan& plan,
                             const std::filesystem::path& path, const SnapshotKeys& keys) {
  SnapshotInfo info;
  save_state(path, keys, [&](const ByteSink& sink) { info = write_state(image, plan, sink); });
  return info;
}

}  // namespace perdure::detail

namespace perdure {

using detail::Bytes;
using detail::ByteSink;

Snapshot Snapshot::load(const std::filesystem::path& path, const SnapshotKeys& keys) {
  return detail::explaining(
      [&] {
        const detail::File file{path, O_RDONLY};
        detail::ByteBuffer buffer;
        const auto room = buffer.room(detail::read_piece_bytes);
        return detail::decode_snapshot([&] { return file.read(room); }, keys);
      },
      "cannot load snapshot ", path.native());
}

Snapshot Snapshot::from_bytes(std::span<const std::byte> bytes, const SnapshotKeys& keys) {
  return detail::explaining(
      [&] { return detail::decode_snapshot([&] { return std::exchange(bytes, {}); }, keys); },
      "cannot load snapshot");
}

void Snapshot::save(const std::filesystem::path& path, const SnapshotKeys& keys) const {
  detail::save_state(path, keys, [&](const ByteSink& sink) { sink(state_->encoded()); });
}

std::vector<std::byte> Snapshot::to_bytes(const SnapshotKeys& keys) const {
  std::vector<std::byte> file;
  detail::encode_snapshot(
      [&](const ByteSink& sink) { sink(state_->encoded()); }, keys,
      [&](Bytes bytes) { file.insert(file.end(), bytes.begin(), bytes.end()); });
  return file;
}

const SnapshotInfo& Snapshot::info() const noexcept { return state_->info(); }

}  // namespace perdure
