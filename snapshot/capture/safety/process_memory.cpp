#include "snapshot/capture/safety/process_memory.hpp"

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <span>

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/traps.hpp"
#include "snapshot/model/sanitizers.hpp"
#include "snapshot/program/code/module.hpp"

namespace perdure::detail {
namespace {

/// Past this many pages, reading the list of mappings costs less than asking about each.
constexpr std::size_t max_probes = 256;
/// A sanitizer maps a quarter of all addresses for itself, where any random word might seem to
/// point.
constexpr std::uint64_t least_shadow_bytes = std::uint64_t{1} << 38;

constinit std::atomic<bool> has_listed_mappings = false;

bool is_thread_storage(Address address) {
  // The thread pointer leads to the C library's block, and the modules' blocks lie below it.
  if (Range{::pthread_self(), ::pthread_self() + page_bytes / 2}.contains(address)) return true;
  const auto visit = [](dl_phdr_info* info, std::size_t, void* wanted) -> int {
    const Address block = address_of(info->dlpi_tls_data);
    return std::ranges::any_of(std::span{info->dlpi_phdr, info->dlpi_phnum}, [&](const auto& part) {
      return part.p_type == PT_TLS && block != 0 &&
             Range{block, block + part.p_memsz}.contains(address_of(wanted));
    });
  };
  return ::dl_iterate_phdr(visit, pointer_to<void>(address)) != 0;
}

}  // namespace

ProcessMemory::ProcessMemory(const Image& image) : image_(image), executable_(own_module().memory) {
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
  if (executable_.contains(address) || image_.stack_mapping.contains(address)) return true;
  const auto extent = std::ranges::partition_point(
      image_.extents, [&](Range candidate) { return candidate.end < address; });
  return extent != image_.extents.end() && extent->begin <= address;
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
    if (is_accessible && plausible_addresses.contains(memory.end - 1)) zones.add(memory);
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
  if (is_thread_storage(address)) return {Kind::thread_storage, {}};
  if (const auto library = module_at(address)) return {Kind::shared_library, library->path};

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
