#include "runtime/outside/libraries/process_blocks.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "runtime/arch/machine.hpp"
#include "snapshot/arch/memory.hpp"
#include "snapshot/model/sanitizers.hpp"

// NOLINTNEXTLINE(readability-redundant-declaration): only where files are compiled together.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_allocated_size(const volatile void* block);

namespace perdure::detail {
namespace {

// glibc keeps a block's size in the word before it. That counts the word itself, and has flags.
constexpr std::uint64_t block_alignment = 16;
constexpr std::uint64_t previous_is_used = 1;
constexpr std::uint64_t is_own_mapping = 2;
constexpr std::uint64_t size_flags = 7;
constexpr std::uint64_t least_chunk_bytes = 32;

constexpr std::uint64_t max_header_bytes = 64;

std::uint64_t word_if_mapped(Address address) {
  std::uint64_t word = 0;
  return read_if_mapped(address, std::as_writable_bytes(std::span{&word, 1})) ? word : 0;
}

}  // namespace

bool read_if_mapped(Address address, std::span<std::byte> out) {
  const iovec to{out.data(), out.size()};
  const iovec from{pointer_to(address), out.size()};
  // A sanitizer would check the C library's function of this name.
  const long count = ::syscall(SYS_process_vm_readv, ::getpid(), &to, 1, &from, 1, 0);
  if (count >= 0 || errno == EFAULT) return count == static_cast<long>(out.size());
  // Emulators lack the call, and some containers forbid it.
  const int memory = ::open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  const ssize_t read = ::pread(memory, out.data(), out.size(), static_cast<off_t>(address));
  ::close(memory);
  return read == static_cast<ssize_t>(out.size());
}

bool may_be_block(std::uint64_t word) {
  constexpr Address least = Address{1} << 32;
  return word % block_alignment == 0 && word >= least && all_addresses.contains(word) &&
         !coroutine_area().contains(word);
}

Range block_at(Address address) {
  if (sanitized()) {
    if (__sanitizer_get_ownership(pointer_to(address)) == 0) return {};
    const std::size_t size = __sanitizer_get_allocated_size(pointer_to(address));
    return {address, address + align_up(size, sizeof address)};
  }
  if (marks_all_blocks) {
    if (block_marks.at(address) == BlockMark::none) return {};
    return {address,
            address + align_down(::malloc_usable_size(pointer_to(address)), sizeof address)};
  }
  const std::uint64_t header = word_if_mapped(address - sizeof header);
  const std::uint64_t size = header & ~size_flags;
  if (size < least_chunk_bytes || size % block_alignment != 0) return {};
  if ((header & is_own_mapping) != 0) {
    const Address end = address - block_alignment + size;
    return end % page_bytes == 0 && all_addresses.contains(end) ? Range{address, end} : Range{};
  }
  const Address end = address + size - sizeof header;
  const std::uint64_t next = word_if_mapped(end);
  const bool is_followed = (next & previous_is_used) != 0 && next > block_alignment &&
                           next < all_addresses.end && (next & ~size_flags) % block_alignment == 0;
  return is_followed ? Range{address, end} : Range{};
}

void find_block_pointers(std::span<const std::byte> bytes, std::vector<Address>& found) {
  const Address begin = address_of(bytes.data());
  for_each_word({begin, begin + bytes.size()}, all_addresses, [&](Address, std::uint64_t word) {
    if (may_be_block(word)) found.push_back(word);
  });
}

Range block_around(Address address) {
  for (Address at = align_down(address, block_alignment); address - at <= max_header_bytes;
       at -= block_alignment) {
    if (const Range block = block_at(at); block.contains(address)) return block;
  }
  return {};
}

Address library_block_near(Address address, BlockMark least) {
  if (address < max_header_bytes) return 0;
  for (Address at = align_down(address, block_alignment); address - at <= max_header_bytes;
       at -= block_alignment) {
    const BlockMark mark = block_marks.at(at);
    if (mark != BlockMark::none) return mark >= least ? at : 0;
  }
  return 0;
}

bool leads_to_block(std::vector<Address> roots, Address block) {
  constexpr std::size_t max_blocks = 4096;
  constexpr std::uint64_t start_bytes = 4096;
  std::set<Address> seen;
  std::vector<std::uint64_t> words;
  for (std::size_t i = 0; i < roots.size() && seen.size() < max_blocks; ++i) {
    if (!seen.insert(roots[i]).second) continue;
    const Range found = block_around(roots[i]);
    if (found.begin == block) return true;
    words.resize(std::min(found.size(), start_bytes) / sizeof(Address));
    if (words.empty() || !read_if_mapped(found.begin, std::as_writable_bytes(std::span{words})))
      continue;
    std::ranges::copy_if(words, std::back_inserter(roots), [](std::uint64_t word) {
      return word % sizeof word == 0 && may_be_block(align_down(word, block_alignment));
    });
  }
  return false;
}

Address HeldBlocks::find(Address address) const {
  const auto after = std::ranges::upper_bound(near, address, {}, &Range::begin);
  if (after != near.begin() && after[-1].contains(address)) return after[-1].begin;
  return std::ranges::binary_search(far, address) ? address : 0;
}

HeldBlocks find_held_blocks(const LoadedModules& modules, std::span<const Range> variables) {
  const auto add_pointers = [&](Range memory, std::vector<Address>& found) {
    for_each_word(memory, all_addresses, [&](Address, std::uint64_t word) {
      if (word % sizeof word == 0 && may_be_block(align_down(word, block_alignment)) &&
          !modules.executable().memory.contains(word)) {
        found.push_back(word);
      }
    });
  };
  std::vector<Address> pointers;
  for (const Range range : variables) add_pointers(range, pointers);
  add_pointers(modules.thread_locals(), pointers);
  std::ranges::sort(pointers);
  pointers.erase(std::unique(pointers.begin(), pointers.end()), pointers.end());

  constexpr std::size_t start_bytes = 1024;
  HeldBlocks held;
  std::vector<std::byte> start;
  for (const Address pointer : pointers) {
    if (!held.near.empty() && pointer < held.near.back().end) continue;
    const Range block = block_around(pointer);
    start.resize(std::min(block.size(), start_bytes));
    if (start.empty() || !read_if_mapped(block.begin, start)) continue;
    if (held.near.empty() || held.near.back().end <= block.begin) held.near.push_back(block);
    add_pointers({address_of(start.data()), address_of(start.data()) + start.size()}, held.far);
  }
  std::ranges::sort(held.far);
  return held;
}

}  // namespace perdure::detail
