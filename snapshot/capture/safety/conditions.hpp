#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "snapshot/model/image.hpp"
#include "snapshot/program/elf/imports.hpp"

// `perdure.v1.Safety` as plain values. Its schema describes the fields.

namespace perdure::detail {

class SavedState;

struct RequiredStatic {
  /// Without its code.
  Initialization initialization;
  /// Empty unless inferred.
  Range memory;
  std::uint32_t checksum = 0;
  std::string name;
  std::string user;
};

struct CarriedStatic {
  struct Piece {
    Address address = 0;
    std::string bytes;

    [[nodiscard]] Range memory() const { return {address, address + bytes.size()}; }
  };

  /// Its kind, flag and code.
  Initialization initialization;
  std::vector<Piece> pieces;
};

struct ZoneName {
  Address address = 0;
  std::string name;
};

constexpr std::size_t max_zone_name_bytes = 15;

struct TrapPage {
  Address address = 0;
  /// May be empty for a leftover.
  std::string cause;
  bool is_inherited = false;
  bool is_of_coroutine = false;
  bool is_unlikely = false;

  /// Whether a process that cannot reserve the page must refuse to resume.
  [[nodiscard]] bool is_required() const { return !cause.empty() && !is_unlikely; }
};

/// Each trap may take one of the process's limited mappings.
constexpr std::size_t max_trap_pages = 4096;

struct ResumeConditions {
  std::uint64_t writer = 0;
  std::vector<RequiredStatic> statics;
  std::vector<TrapPage> traps;
  std::vector<ImportedWord> imports;
  std::vector<CarriedStatic> carried;
  std::vector<ZoneName> zones;
};

/// What `ResumeConditions::writer` is for snapshots taken here.
std::uint64_t this_process();

std::string serialize(const ResumeConditions& conditions);
ResumeConditions conditions_of(const Imports& imports, const SavedState& saved);

}  // namespace perdure::detail
