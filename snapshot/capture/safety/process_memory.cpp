#include "snapshot/capture/safety/process_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <fstream>

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/traps.hpp"
#include "snapshot/model/sanitizers.hpp"

namespace perdure::detail {
namespace {

/// Past this many pages, reading the list of mappings costs less than asking about each.
constexpr std::size_t max_probes = 256;
/// A sanitizer maps a quarter of all addresses for itself, where any random word might seem to
/// point.
constexpr std::uint64_t least_shadow_bytes = std::uint64_t{1} << 38;

constinit std::atomic<bool> has_listed_mappings = false;

}  // namespace

ProcessMemory::ProcessMemory(const LoadedModules& modules, const Image& image)
    : modules_(modules), image_(image) {
  if (!has_listed_mappings) read_mappings();
}

bool ProcessMemory::is_foreign_pointer(Address pointer) {
  const Address address = pointer % all_addresses.end;
  if (address < page_bytes || is_own(address) || is_own(address - 1)) return false;
  return is_mapped(address) || is_mapped(address - 1);
}

bool ProcessMemory::is_foreign_word(std::uint64_t word) {
  return (zones.contains(word) || image_.coroutine_area.contains(word)) && !is_own(word) &&
         is_mapped(word);
}

bool ProcessMemory::is_own(Address address) const {
  return modules_.executable().memory.contains(address) || image_.owns(address);
}

bool ProcessMemory::is_mapped(Address address) {
  const Address page = align_down(address, page_bytes);
  if (mappings_.empty() && probed_.size() < max_probes) {
    const auto known = probed_.find(page);
    if (known != probed_.end()) return known->second;
    unsigned char is_resident = 0;
    const bool exists = ::mincore(pointer_to<void>(page), page_bytes, &is_resident) == 0;
    if (exists && (is_resident & 1) != 0) return probed_[page] = true;
    if (is_trapped(page)) return probed_[page] = true;
    if (!exists) return probed_[page] = false;
  }
  // Allocators reserve vast ranges that nothing can point into yet.
  const Mapping* mapping = mapping_at(address);
  return (mapping != nullptr && mapping->is_accessible) || is_trapped(page);
}

void ProcessMemory::read_mappings() {
  std::ifstream list{"/proc/self/maps"};
  list.imbue(std::locale::classic());
  if (!list) fail_errno("cannot snapshot: cannot read /proc/self/maps");
  for (std::string line; std::getline(list, line);) {
    // begin-end permissions offset device inode name
    std::size_t dash = 0;
    const Address begin = std::stoull(line, &dash, 16);
    const Range memory{begin, std::stoull(line.substr(dash + 1), nullptr, 16)};
    const bool is_shadow = sanitized() && memory.size() >= least_shadow_bytes;
    const bool is_accessible = !is_shadow && line.compare(line.find(' ') + 1, 3, "---") != 0;
    const std::size_t name = std::min(line.size(), line.find_first_of("/["));
    mappings_.push_back({memory, is_accessible, line.substr(name)});
    const Address lowest = sanitized() ? end_of_shadow : plausible_addresses.begin;
    if (is_accessible && memory.end > lowest && memory.end <= all_addresses.end) zones.add(memory);
  }
  has_listed_mappings = true;
}

const ProcessMemory::Mapping* ProcessMemory::mapping_at(Address address) {
  if (mappings_.empty()) read_mappings();
  const auto found = std::ranges::partition_point(
      mappings_, [&](const Mapping& candidate) { return candidate.memory.end <= address; });
  return found != mappings_.end() && found->memory.contains(address) ? &*found : nullptr;
}

ForeignMemory ProcessMemory::describe(Address address) {
  using Kind = ForeignMemory::Kind;
  address %= all_addresses.end;
  if (image_.coroutine_area.contains(address)) return {Kind::other_coroutine, {}};
  if (is_trapped(address)) return {Kind::earlier_process, {}};
  if (modules_.is_thread_storage(address)) return {Kind::thread_storage, {}};
  if (const auto library = modules_.module_at(address))
    return {Kind::shared_library, library->path};

  const Mapping* mapping = mapping_at(address);
  if (mapping == nullptr) return {Kind::heap, {}};
  if (mapping->name.starts_with('/')) return {Kind::mapped_file, mapping->name};
  const Mapping* below = mapping_at(mapping->memory.begin - 1);
  const bool has_guard_page = below != nullptr && !below->is_accessible &&
                              below->memory.size() == page_bytes && mapping->name.empty() &&
                              !is_trapped(below->memory.begin);
  return {mapping->name == "[stack]" || has_guard_page ? Kind::thread_stack : Kind::heap, {}};
}

}  // namespace perdure::detail
