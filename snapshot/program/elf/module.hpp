#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/model/address.hpp"

struct Elf;

namespace perdure::detail {

/// The executable or a shared library, as this process has loaded it.
struct Module {
  struct Segment {
    Range range;
    bool is_writable = false;
  };

  /// Opens the module's file.
  std::string path;
  /// The GNU build id in lowercase hex, or empty.
  std::string build_id;
  /// What loading added to the addresses in the file.
  Address bias = 0;
  /// From its first segment to its last.
  Range memory;
  std::vector<Segment> segments;
  /// The variables that can change after loading.
  Range variables;
  /// For the executable, where its thread-local variables are relative to `any_thread`.
  Range thread_variables;
  Range dynamic_section;
  /// From its first executable segment to its last.
  Range code;
  /// What the loader makes read-only once it has filled in the addresses.
  Range relocated_constants;
  /// The number by which the loader knows its thread-local variables, or 0 if it has none.
  std::uint64_t thread_module = 0;
  std::uint64_t thread_bytes = 0;

  [[nodiscard]] Range code_and_constants() const { return {memory.begin, variables.begin}; }
  /// Whether `address` is in its writable or thread-local data, or just past it.
  [[nodiscard]] bool is_among_variables(Address address) const;

  /// Up to `max_bytes` from `address` on, if they never change once it is loaded. Otherwise empty.
  /// They stop at the end of their segment, or at a red zone.
  [[nodiscard]] std::string_view constants_from(Address address, std::size_t max_bytes) const;
  /// The constant text at `address` with its terminator, or as much of it as fits in `max_bytes`.
  [[nodiscard]] std::string_view constant_string(Address address, std::size_t max_bytes) const;
};

/// What this process has loaded. Libraries come and go, so each question about them asks the
/// loader.
class LoadedModules {
 public:
  LoadedModules();

  /// It holds perdure itself, and so the coroutines' code.
  [[nodiscard]] const Module& executable() const { return executable_; }
  [[nodiscard]] std::optional<Module> module_at(Address address) const;

  /// Where the calling thread has the executable's thread-local variables.
  [[nodiscard]] Range thread_locals() const;
  /// Whether `address` is in the calling thread's storage, for any module or for the C library.
  [[nodiscard]] bool is_thread_storage(Address address) const;

 private:
  Module executable_;
};

/// In the order of loading, which starts with the executable.
std::vector<Module> loaded_modules();

using ElfFile = std::shared_ptr<Elf>;

/// Null if the file cannot be read. Otherwise `while_open` is called before its descriptor is
/// closed.
ElfFile open_elf(const std::string& path, const std::function<void(Elf*)>& while_open = {});
/// As in `Module`.
std::string build_id_of(const ElfFile& file);

}  // namespace perdure::detail
