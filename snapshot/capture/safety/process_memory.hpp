#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "snapshot/capture/safety/zones.hpp"
#include "snapshot/model/image.hpp"
#include "snapshot/program/elf/module.hpp"

namespace perdure::detail {

/// Memory that a snapshot does not hold, and that another process does not have.
struct ForeignMemory {
  enum class Kind : std::uint8_t {
    heap,
    mapped_file,
    thread_stack,
    thread_storage,
    shared_library,
    other_coroutine,
    earlier_process,
  };

  Kind kind = Kind::heap;
  /// For a mapped file or shared library.
  std::string path;
};

/// What the addresses of this process are to one coroutine, for the length of one snapshot.
class ProcessMemory {
 public:
  ProcessMemory(const LoadedModules& modules, const Image& image);

  /// Whether `pointer` leads to foreign memory. It may be one past the end, or have a tag.
  bool is_foreign_pointer(Address pointer);
  /// The same for a word of unknown type, at a speed that suits gigabytes of them.
  bool is_foreign_word(std::uint64_t word);
  /// Whether `word` points into the coroutine's stack or heap.
  [[nodiscard]] bool is_coroutines(std::uint64_t word) const { return image_.owns(word); }
  /// For an address that is foreign. Slow.
  ForeignMemory describe(Address address);

 private:
  struct Mapping {
    Range memory;
    bool is_accessible = false;
    std::string name;
  };

  [[nodiscard]] bool is_own(Address address) const;
  bool is_mapped(Address address);
  void read_mappings();
  const Mapping* mapping_at(Address address);

  const LoadedModules& modules_;
  const Image& image_;
  /// The pages that the kernel has been asked about, one by one.
  std::unordered_map<Address, bool> probed_;
  /// Empty until needed: a process with many coroutines has a long list.
  std::vector<Mapping> mappings_;
};

}  // namespace perdure::detail
