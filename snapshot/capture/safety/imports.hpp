#pragma once

#include <span>
#include <vector>

#include "snapshot/model/address.hpp"

// Compilers take the entries of the global offset table for constants, and keep them in registers
// and stack slots across a yield. They are the addresses of shared libraries' functions and
// variables, which differ from process to process. The executable must be pinned.

namespace perdure::detail {

struct ImportedWord {
  Address address = 0;
  /// The table's entry that has the word's value.
  Address slot = 0;
};

/// Whether an entry of the table has this value, and it is outside the executable.
bool is_imported(std::uint64_t value);

std::vector<ImportedWord> find_imported_words(Range stack);

/// Throws `Errc::corrupt` unless each word is in `stack`, and each slot in the table.
void validate_imported_words(std::span<const ImportedWord> words, Range stack);

/// Gives each word the value that its slot has in this process.
void replace_imported_words(std::span<const ImportedWord> words);

}  // namespace perdure::detail
