// zlib.

#include <zlib.h>

#include <vector>

#include "program.hpp"

namespace suite {
namespace {

std::vector<Bytef> record(int number) { return std::vector<Bytef>(3000, 'a' + number); }

std::string deflate_records(Yield& yield, z_stream& stream) {
  std::vector<Bytef> packed(4096);
  deflateInit(&stream, Z_DEFAULT_COMPRESSION);
  stream.next_out = packed.data();
  stream.avail_out = packed.size();
  for (int round = 0; round < rounds; ++round) {
    std::vector<Bytef> input = record(round);
    stream.next_in = input.data();
    stream.avail_in = input.size();
    deflate(&stream, Z_NO_FLUSH);
    yield();
  }
  const int status = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return text(status, crc32(0, packed.data(), stream.total_out));
}

PROGRAM(zlib_stream, outside_state) {
  z_stream stream{};
  return deflate_records(yield, stream);
}

PROGRAM(zlib_hooked_stream, hazard_free_if_static) {
  z_stream stream{};
  stream.zalloc = [](void*, uInt count, uInt size) -> void* {
    return ::operator new (std::size_t{count} * size, std::nothrow);
  };
  stream.zfree = [](void*, void* block) { ::operator delete(block); };
  return deflate_records(yield, stream);
}

PROGRAM(zlib_record_by_record, hazard_free) {
  uLong checksum = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<Bytef> input = record(round);
    uLongf size = compressBound(input.size());
    std::vector<Bytef> packed(size);
    compress(packed.data(), &size, input.data(), input.size());
    checksum = crc32(checksum, packed.data(), size);
    yield();
  }
  return text(checksum);
}

}  // namespace
}  // namespace suite
