#include "snapshot/arch/features.hpp"

#include <Zydis/Zydis.h>
#include <cpuid.h>

#include <array>
#include <span>

// The compiler's library defines these, and the linker takes them only for code that reads them.
extern "C" [[gnu::weak]] unsigned __cpu_model[4];
extern "C" [[gnu::weak]] unsigned __cpu_features2[];

namespace perdure::detail {
namespace {

enum class CpuidWord : std::uint8_t { eax, ebx, ecx, edx };

/// The registers that the operating system must save, as bits of XCR0.
constexpr std::uint32_t ymm_state = 0x06;
constexpr std::uint32_t zmm_state = 0xe6;
constexpr std::uint32_t tile_state = 0x6'0000;
constexpr std::uint32_t extended_leaf = 0x8000'0001;

struct FeatureRow {
  std::string_view name;
  /// Zydis's name for the set, without any suffix for the size of the operands.
  std::string_view set;
  std::uint32_t leaf = 0;
  CpuidWord word = CpuidWord::eax;
  unsigned bit = 0;
  std::uint32_t state = 0;
  std::uint32_t subleaf = 0;
};

constexpr auto feature_rows = std::to_array<FeatureRow>({
    {"sse3", "SSE3", 1, CpuidWord::ecx, 0},
    {"pclmul", "PCLMULQDQ", 1, CpuidWord::ecx, 1},
    {"ssse3", "SSSE3", 1, CpuidWord::ecx, 9},
    {"fma", "FMA", 1, CpuidWord::ecx, 12, ymm_state},
    {"sse4.1", "SSE4", 1, CpuidWord::ecx, 19},
    {"sse4.2", "SSE42", 1, CpuidWord::ecx, 20},
    {"movbe", "MOVBE", 1, CpuidWord::ecx, 22},
    {"popcnt", "POPCNT", 1, CpuidWord::ecx, 23},
    {"aes", "AES", 1, CpuidWord::ecx, 25},
    {"avx", "AVX", 1, CpuidWord::ecx, 28, ymm_state},
    {"f16c", "F16C", 1, CpuidWord::ecx, 29, ymm_state},
    {"rdrnd", "RDRAND", 1, CpuidWord::ecx, 30},
    {"bmi", "BMI1", 7, CpuidWord::ebx, 3},
    {"avx2", "AVX2", 7, CpuidWord::ebx, 5, ymm_state},
    {"bmi2", "BMI2", 7, CpuidWord::ebx, 8},
    {"avx512f", "AVX512F", 7, CpuidWord::ebx, 16, zmm_state},
    {"avx512dq", "AVX512DQ", 7, CpuidWord::ebx, 17, zmm_state},
    {"rdseed", "RDSEED", 7, CpuidWord::ebx, 18},
    {"adx", "ADOX_ADCX", 7, CpuidWord::ebx, 19},
    {"avx512ifma", "AVX512_IFMA", 7, CpuidWord::ebx, 21, zmm_state},
    {"avx512cd", "AVX512CD", 7, CpuidWord::ebx, 28, zmm_state},
    {"sha", "SHA", 7, CpuidWord::ebx, 29},
    {"avx512bw", "AVX512BW", 7, CpuidWord::ebx, 30, zmm_state},
    {"avx512vbmi", "AVX512_VBMI", 7, CpuidWord::ecx, 1, zmm_state},
    {"avx512vbmi2", "AVX512_VBMI2", 7, CpuidWord::ecx, 6, zmm_state},
    {"gfni", "GFNI", 7, CpuidWord::ecx, 8},
    {"vaes", "VAES", 7, CpuidWord::ecx, 9, ymm_state},
    {"vpclmulqdq", "VPCLMULQDQ", 7, CpuidWord::ecx, 10, ymm_state},
    {"avx512vnni", "AVX512_VNNI", 7, CpuidWord::ecx, 11, zmm_state},
    {"avx512bitalg", "AVX512_BITALG", 7, CpuidWord::ecx, 12, zmm_state},
    {"avx512vpopcntdq", "AVX512_VPOPCNTDQ", 7, CpuidWord::ecx, 14, zmm_state},
    {"amx-bf16", "AMX_BF16", 7, CpuidWord::edx, 22, tile_state},
    {"avx512fp16", "AVX512_FP16", 7, CpuidWord::edx, 23, zmm_state},
    {"amx-tile", "AMX_TILE", 7, CpuidWord::edx, 24, tile_state},
    {"amx-int8", "AMX_INT8", 7, CpuidWord::edx, 25, tile_state},
    {"avxvnni", "AVX_VNNI", 7, CpuidWord::eax, 4, ymm_state, 1},
    {"avx512bf16", "AVX512_BF16", 7, CpuidWord::eax, 5, zmm_state, 1},
    {"lzcnt", "LZCNT", extended_leaf, CpuidWord::ecx, 5},
    {"sse4a", "SSE4A", extended_leaf, CpuidWord::ecx, 6},
    {"xop", "XOP", extended_leaf, CpuidWord::ecx, 11, ymm_state},
    {"fma4", "FMA4", extended_leaf, CpuidWord::ecx, 16, ymm_state},
});
static_assert(feature_rows.size() <= 64);

bool cpuid_has(std::uint32_t leaf, std::uint32_t subleaf, CpuidWord word, unsigned bit) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
  return (std::array{eax, ebx, ecx, edx}[static_cast<std::size_t>(word)] >> bit & 1) != 0;
}

std::uint32_t saved_state() {
  constexpr unsigned osxsave = 27;
  std::uint32_t state = 0;
  if (cpuid_has(1, 0, CpuidWord::ecx, osxsave)) {
    asm volatile("xgetbv" : "=a"(state) : "c"(0) : "edx");
  }
  return state;
}

Features needs_of(const ZydisDecodedInstruction& decoded) {
  // Compilers write this for every processor, since an older one runs it as `bsf`.
  if (decoded.mnemonic == ZYDIS_MNEMONIC_TZCNT) return 0;
  const std::string_view set = ZydisISASetGetString(decoded.meta.isa_set);
  Features needs = 0;
  for (std::size_t i = 0; i < feature_rows.size(); ++i) {
    const std::string_view row = feature_rows[i].set;
    if (!set.starts_with(row)) continue;
    const std::string_view rest = set.substr(row.size());
    if (rest.empty() || rest.starts_with('_') || rest == "GATHER") needs |= Features{1} << i;
  }
  return needs;
}

bool is_in_feature_record(Address address) {
  constexpr std::uint64_t further_bytes = 12;
  const Address further = address_of(__cpu_features2);
  return has_feature_record() && (address - address_of(__cpu_model) < sizeof __cpu_model ||
                                  (further != 0 && address - further < further_bytes));
}

}  // namespace

Features available_features() {
  // Each question costs a virtual machine an exit to its host.
  static const Features available = [] {
    const std::uint32_t state = saved_state();
    Features found = 0;
    for (std::size_t i = 0; i < feature_rows.size(); ++i) {
      const FeatureRow& row = feature_rows[i];
      if ((state & row.state) == row.state && cpuid_has(row.leaf, row.subleaf, row.word, row.bit)) {
        found |= Features{1} << i;
      }
    }
    return found;
  }();
  return available;
}

std::vector<std::string_view> names_of(Features features) {
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < feature_rows.size(); ++i) {
    if ((features >> i & 1) != 0) names.push_back(feature_rows[i].name);
  }
  return names;
}

FeatureUse features_used_by(Range code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  FeatureUse use;
  for (Address at = code.begin; at < code.end; at += decoded.length) {
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, pointer_to(at),
                                                    code.end - at, &decoded))) {
      break;
    }
    use.needs |= needs_of(decoded);
    const bool is_relative = (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0;
    use.asks |= decoded.mnemonic == ZYDIS_MNEMONIC_CPUID ||
                is_in_feature_record((is_relative ? at + decoded.length : 0) +
                                     static_cast<Address>(decoded.raw.disp.value));
  }
  return use;
}

bool has_feature_record() { return address_of(__cpu_model) != 0; }

}  // namespace perdure::detail
