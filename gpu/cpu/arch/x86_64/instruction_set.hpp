#pragma once

#include <emmintrin.h>

#include <string_view>
#include <vector>

namespace perdure::detail {

/// The second includes FMA.
enum class InstructionSet { baseline, avx2 };

inline std::string_view to_string(InstructionSet set) {
  return set == InstructionSet::avx2 ? "avx2" : "x86-64";
}

/// Those that this processor can run, the fastest first.
inline std::vector<InstructionSet> supported_instruction_sets() {
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {InstructionSet::avx2, InstructionSet::baseline};
  }
  return {InstructionSet::baseline};
}

/// Copies 16 bytes to an aligned place without bringing it into the cache. Other threads and
/// devices see them after `publish_streamed`.
inline void stream_16_bytes(void* to, const void* from) {
  _mm_stream_si128(static_cast<__m128i*>(to), _mm_loadu_si128(static_cast<const __m128i*>(from)));
}
inline void publish_streamed() { _mm_sfence(); }

}  // namespace perdure::detail
