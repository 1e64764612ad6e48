#include "snapshot/format/lz4_frame.hpp"

#include <lz4frame.h>

#include <algorithm>
#include <new>

#include "schema/base/assert.hpp"

namespace perdure::detail {

namespace {

constexpr std::size_t block_bytes = 256 * 1024;

}  // namespace

void write_lz4_frame(const std::function<void(const ByteSink&)>& produce, const ByteSink& out) {
  LZ4F_cctx* created = nullptr;
  if (LZ4F_isError(LZ4F_createCompressionContext(&created, LZ4F_VERSION))) throw std::bad_alloc{};
  const std::unique_ptr<LZ4F_cctx, decltype(&LZ4F_freeCompressionContext)> context{
      created, LZ4F_freeCompressionContext};

  LZ4F_preferences_t preferences{};
  preferences.frameInfo.blockSizeID = LZ4F_max256KB;
  preferences.frameInfo.blockMode = LZ4F_blockIndependent;
  preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  preferences.autoFlush = 1;

  ByteBuffer buffer;
  const auto room =
      buffer.room(LZ4F_HEADER_SIZE_MAX + LZ4F_compressBound(block_bytes, &preferences));
  const auto emit = [&](std::size_t count) {
    PERDURE_ASSERT(!LZ4F_isError(count), "LZ4 failed to compress: ", LZ4F_getErrorName(count));
    out(room.first(count));
  };

  emit(LZ4F_compressBegin(context.get(), room.data(), room.size(), &preferences));
  produce([&](Bytes bytes) {
    while (!bytes.empty()) {
      const std::size_t count = std::min(bytes.size(), block_bytes);
      emit(LZ4F_compressUpdate(context.get(), room.data(), room.size(), bytes.data(), count,
                               nullptr));
      bytes = bytes.subspan(count);
    }
  });
  emit(LZ4F_compressEnd(context.get(), room.data(), room.size(), nullptr));
}

bool starts_like_lz4_frame(Bytes start) {
  constexpr std::string_view magic = "\x04\x22\x4d\x18";
  return magic.starts_with(text_of(start).substr(0, magic.size()));
}

ByteBuffer read_lz4_frame(Bytes start, const ByteSource& rest, const ContentWatch& watch) {
  constexpr std::size_t flags_offset = 4;
  constexpr std::byte content_checksum_flag{0x04};
  if (start.size() > flags_offset && (start[flags_offset] & content_checksum_flag) == std::byte{}) {
    fail(Errc::corrupt, "it is damaged (its LZ4 frame has no checksum)");
  }

  LZ4F_dctx* created = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&created, LZ4F_VERSION))) throw std::bad_alloc{};
  const std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context{
      created, LZ4F_freeDecompressionContext};

  // Room for a usual ratio saves growing, which copies while the buffer is small.
  ByteBuffer content;
  content.room(block_bytes + 4 * std::min(start.size(), 4 * block_bytes));
  std::uint64_t offset = 0;
  Bytes input = start;
  for (std::size_t wanted = 1; wanted != 0;) {
    if (input.empty()) input = rest();
    if (input.empty()) fail(Errc::truncated, "it is truncated after ", offset, " bytes");
    const auto room = content.room(block_bytes);
    std::size_t written = room.size();
    std::size_t read = input.size();
    wanted = LZ4F_decompress(context.get(), room.data(), &written, input.data(), &read, nullptr);
    if (LZ4F_isError(wanted))
      fail(Errc::corrupt, "it is damaged (", LZ4F_getErrorName(wanted), ")");
    content.extend(written);
    input = input.subspan(read);
    offset += read;
    watch(content.bytes(), offset);
  }
  if (!input.empty() || !rest().empty()) {
    fail(Errc::corrupt, "it is damaged (other data follows its end, at byte ", offset, ")");
  }
  return content;
}

}  // namespace perdure::detail
