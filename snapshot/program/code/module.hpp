#pragma once

#include <memory>
#include <optional>
#include <string>

#include "snapshot/model/address.hpp"

struct Elf;

namespace perdure::detail {

/// The executable or a shared library, as this process has loaded it.
struct Module {
  /// Opens the module's file.
  std::string path;
  /// What loading added to the addresses in the file.
  Address bias = 0;
  /// From its first segment to its last.
  Range memory;
  /// The variables that can change after loading.
  Range variables;
};

/// The module that holds perdure itself, and so the coroutines' code.
const Module& own_module();

std::optional<Module> module_at(Address address);

using ElfFile = std::shared_ptr<Elf>;

/// Null if the module has no readable file.
ElfFile open_elf(const Module& module);

}  // namespace perdure::detail
