#pragma once

// The groups of instructions that only some processors of one architecture have.

#include <cstdint>
#include <string_view>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// A bit for each. Their order may change from build to build, and their names do not.
using Features = std::uint64_t;

/// Those that this processor has, and that the operating system lets programs use.
Features available_features();
/// As compilers spell them, such as `avx2`.
std::vector<std::string_view> names_of(Features features);

struct FeatureUse {
  Features needs = 0;
  /// It asks the processor for its features, or reads the compiler's record of the answer.
  bool asks = false;
};

/// Of this process's instructions in `code`.
FeatureUse features_used_by(Range code);

/// Whether the executable has the record that `target_clones` and `__builtin_cpu_supports` read.
bool has_feature_record();

}  // namespace perdure::detail
