#pragma once

#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "snapshot/program/elf/module.hpp"

// Compilers take the entries of the global offset table for constants, and keep them in registers
// and stack slots across a yield. They are the addresses of shared libraries' functions and
// variables, which differ from process to process. The executable must be pinned.

namespace perdure::detail {

struct ImportedWord {
  Address address = 0;
  /// The table's entry that has the word's value.
  Address slot = 0;
};

/// The table's entries that code reads, which the loader fills before the program starts.
class Imports {
 public:
  explicit Imports(const Module& executable);

  /// Whether an entry has this value, and it is outside the executable.
  [[nodiscard]] bool contains(std::uint64_t value) const {
    return values_.contains(value) && slot_by_value_.contains(value);
  }
  [[nodiscard]] std::vector<ImportedWord> find_words(Range stack) const;
  /// Throws `Errc::corrupt` unless each word is in `stack`, and each slot in the table.
  void validate(std::span<const ImportedWord> words, Range stack) const;

 private:
  std::set<Address> slots_;
  std::unordered_map<std::uint64_t, Address> slot_by_value_;
  /// From the lowest of those values to the highest.
  Range values_;
};

/// Gives each word the value that its slot has in this process.
void replace_imported_words(std::span<const ImportedWord> words);

}  // namespace perdure::detail
