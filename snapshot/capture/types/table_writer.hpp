#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "snapshot/capture/types/typing.hpp"

namespace perdure::detail {

/// Numbers types as they are first used, and writes the tables that `TypeTables` reads.
class TableWriter {
 public:
  /// Zero for null. The type must last until `finish`.
  std::uint32_t id_of(const Type* type);

  /// Sets the tables and sizes in `typing`, for the numbered types, its description, and all the
  /// types that those refer to.
  void finish(Typing& typing);

 private:
  class Encoder;

  std::vector<const Type*> types_;
  std::unordered_map<const Type*, std::uint32_t> ids_;
};

}  // namespace perdure::detail
