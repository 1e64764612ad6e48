#pragma once

#include <cstdint>
#include <string>

namespace perdure::detail::inspect {

/// What every `coroutine.v1.State` has, whoever wrote it.
struct StateSummary {
  std::string build_id;
  std::string os;
  std::string arch;
  std::uint64_t types = 0;
  std::uint64_t functions = 0;
  std::uint64_t strings = 0;
  std::uint64_t regions = 0;

  /// `State` is `coroutine::v1::State`, whose header is too heavy to include here.
  template <class State>
  static StateSummary of(const State& tables, std::uint64_t region_count) {
    return {tables.build().id(),
            tables.build().os(),
            tables.build().arch(),
            static_cast<std::uint64_t>(tables.types_size()),
            static_cast<std::uint64_t>(tables.functions_size()),
            static_cast<std::uint64_t>(tables.strings_size()),
            region_count};
  }
};

}  // namespace perdure::detail::inspect
