#include <perdure/snapshot.hpp>

#include <fcntl.h>

#include "schema/text.hpp"
#include "snapshot/capture.hpp"
#include "snapshot/format/file.hpp"
#include "snapshot/format/lz4_frame.hpp"
#include "snapshot/format/saved_state.hpp"
#include "snapshot/format/state_writer.hpp"
#include "snapshot/plan.hpp"

namespace perdure::detail {

namespace {

constexpr std::size_t read_piece_bytes = 1024 * 1024;

Snapshot decode_snapshot(const ByteSource& source) {
  const Bytes start = source();
  if (start.empty()) fail(Errc::unrecognized, "it is empty");
  if (starts_like_bare_state(start)) {
    fail(Errc::unsupported,
         "it is a bare coroutine.v1 state, as the Go writer saves them; `perdure inspect` reads "
         "those, but perdure cannot resume one");
  }
  if (!starts_like_lz4_frame(start)) fail(Errc::unrecognized, "it is not a perdure snapshot");
  return SnapshotAccess::wrap(read_lz4_frame(start, source));
}

void save_state(const std::filesystem::path& path,
                const std::function<void(const ByteSink&)>& produce) {
  explaining(
      [&] { replace_file(path, [&](const ByteSink& file) { write_lz4_frame(produce, file); }); },
      "cannot save snapshot ", path.native());
}

}  // namespace

Snapshot capture(const Image& image, const SnapshotOptions& options) {
  const Plan plan = plan_snapshot(image, options);
  ByteBuffer encoded;
  explaining([&] { write_state(image, plan, [&](Bytes bytes) { encoded.append(bytes); }); },
             "cannot snapshot");
  return SnapshotAccess::wrap(std::move(encoded));
}

SnapshotInfo capture_to_file(const Image& image, const SnapshotOptions& options,
                             const std::filesystem::path& path) {
  const Plan plan = plan_snapshot(image, options);
  SnapshotInfo info;
  save_state(path, [&](const ByteSink& sink) { info = write_state(image, plan, sink); });
  return info;
}

}  // namespace perdure::detail

namespace perdure {

using detail::Bytes;
using detail::ByteSink;

Snapshot Snapshot::load(const std::filesystem::path& path) {
  return detail::explaining(
      [&] {
        const detail::File file{path, O_RDONLY};
        detail::ByteBuffer buffer;
        const auto room = buffer.room(detail::read_piece_bytes);
        return detail::decode_snapshot([&] { return file.read(room); });
      },
      "cannot load snapshot ", path.native());
}

Snapshot Snapshot::from_bytes(std::span<const std::byte> bytes) {
  return detail::explaining(
      [&] { return detail::decode_snapshot([&] { return std::exchange(bytes, {}); }); },
      "cannot load snapshot");
}

void Snapshot::save(const std::filesystem::path& path) const {
  detail::save_state(path, [&](const ByteSink& sink) { sink(state_->encoded()); });
}

std::vector<std::byte> Snapshot::to_bytes() const {
  std::vector<std::byte> file;
  detail::write_lz4_frame(
      [&](const ByteSink& sink) { sink(state_->encoded()); },
      [&](Bytes bytes) { file.insert(file.end(), bytes.begin(), bytes.end()); });
  return file;
}

const SnapshotInfo& Snapshot::info() const noexcept { return state_->info(); }

}  // namespace perdure
