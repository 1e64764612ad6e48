// zstd.

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "program.hpp"

namespace suite {
namespace {

std::string page(int number) { return std::string(2000, static_cast<char>('k' + number)) + "end"; }

std::string compress_pages(Yield& yield, ZSTD_CCtx* context) {
  std::string packed(4096, '\0');
  ZSTD_outBuffer output{packed.data(), packed.size(), 0};
  ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, 16);
  for (int round = 0; round < rounds; ++round) {
    const std::string bytes = page(round);
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    ZSTD_compressStream2(context, &output, &input, ZSTD_e_flush);
    yield();
  }
  ZSTD_endStream(context, &output);
  ZSTD_freeCCtx(context);
  std::string plain(8000, '\0');
  plain.resize(ZSTD_decompress(plain.data(), plain.size(), packed.data(), output.pos));
  return text(output.pos, std::hash<std::string>{}(plain));
}

PROGRAM(zstd_stream, outside_state) { return compress_pages(yield, ZSTD_createCCtx()); }

PROGRAM(zstd_hooked_stream, hazard_free_if_static) {
  const ZSTD_customMem memory{
      [](void*, std::size_t size) { return ::operator new(size, std::nothrow); },
      [](void*, void* block) { ::operator delete(block); }, nullptr};
  return compress_pages(yield, ZSTD_createCCtx_advanced(memory));
}

PROGRAM(zstd_page_by_page, hazard_free) {
  std::string archive;
  for (int round = 0; round < rounds; ++round) {
    const std::string bytes = page(round);
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 3));
    archive += packed;
    yield();
  }
  return text(archive.size(), std::hash<std::string>{}(archive));
}

}  // namespace
}  // namespace suite
