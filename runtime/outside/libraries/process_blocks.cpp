#include "runtime/outside/libraries/process_blocks.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "runtime/arch/machine.hpp"
#include "snapshot/arch/memory.hpp"

namespace perdure::detail {
namespace {

// glibc keeps a block's size in the word before it. That counts the word itself, and has flags.
constexpr std::uint64_t block_alignment = 16;
constexpr std::uint64_t previous_is_used = 1;
constexpr std::uint64_t is_own_mapping = 2;
constexpr std::uint64_t size_flags = 7;
constexpr std::uint64_t least_chunk_bytes = 32;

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
  const std::uint64_t header = word_if_mapped(address - sizeof header);
  const std::uint64_t size = header & ~size_flags;
  if (size < least_chunk_bytes || size % block_alignment != 0) return {};
  if ((header & is_own_mapping) != 0) {
    const Address end = address - block_alignment + size;
    return end % page_bytes == 0 && all_addresses.contains(end) ? Range{address, end} : Range{};
  }
  const Address end = address + size - sizeof header;
  const std::uint64_t next = word_if_mapped(end);
  const bool is_followed = (next & previous_is_used) != 0 && next < all_addresses.end &&
                           (next & ~size_flags) % block_alignment == 0;
  return is_followed ? Range{address, end} : Range{};
}

void find_block_pointers(std::span<const std::byte> bytes, std::vector<Address>& found) {
  const Address begin = address_of(bytes.data());
  for_each_word({begin, begin + bytes.size()}, all_addresses, [&](Address, std::uint64_t word) {
    if (may_be_block(word)) found.push_back(word);
  });
}

std::vector<Address> find_held_blocks(const LoadedModules& modules,
                                      std::span<const Range> variables) {
  std::vector<Address> held;
  const auto tidy = [&] {
    std::erase_if(held, [&](Address word) { return modules.executable().memory.contains(word); });
    std::ranges::sort(held);
    held.erase(std::unique(held.begin(), held.end()), held.end());
  };
  for (const Range range : variables) find_block_pointers(bytes_in(range), held);
  find_block_pointers(bytes_in(modules.thread_locals()), held);
  tidy();

  constexpr std::size_t start_bytes = 1024;
  constexpr std::size_t max_blocks = 4096;
  std::vector<std::byte> start;
  for (std::size_t i = std::min(held.size(), max_blocks); i-- != 0;) {
    start.resize(std::min(block_at(held[i]).size(), start_bytes));
    if (!start.empty() && read_if_mapped(held[i], start)) find_block_pointers(start, held);
  }
  tidy();
  return held;
}

}  // namespace perdure::detail
