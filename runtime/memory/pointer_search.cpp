#include "runtime/memory/pointer_search.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <string_view>

namespace perdure::detail {

struct PointerSearch::Target {
  Range block;
  /// The next that is reached and has yet to be read.
  Target* next = nullptr;
  bool is_reached = false;
};

/// The child's side. Its parent's other threads may have held any lock, so it does not allocate,
/// and it makes its system calls past the wrappers.
class PointerSearch::Marker {
 public:
  explicit Marker(std::span<Target> targets) : targets_(targets) {}

  /// As `wait`.
  std::uint64_t run() {
    for (Target& target : targets_) {
      if (Slot::of(target.block.begin).doubt == 0) reach(target);
    }
    if (!read_mappings()) return 0;
    while (pending_ != nullptr) read(std::exchange(pending_, pending_->next)->block);
    return bytes_read_;
  }

 private:
  static long open_file(const char* path) {
    return ::syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
  }

  bool read_mappings() {
    const long list = open_file("/proc/self/maps");
    std::array<char, page_bytes> text{};
    std::array<char, 64> line{};
    std::size_t length = 0;
    for (;;) {
      const long count = ::syscall(SYS_read, list, text.data(), text.size());
      if (count <= 0) return count == 0;
      for (const char letter : std::span{text}.first(static_cast<std::size_t>(count))) {
        if (length < line.size()) line[length++] = letter;
        if (letter == '\n' && !read_mapping({line.data(), std::exchange(length, 0)})) return false;
      }
    }
  }

  /// `line` starts "begin-end rwxp".
  bool read_mapping(std::string_view line) {
    Range memory;
    const char* dash = std::from_chars(line.begin(), line.end(), memory.begin, 16).ptr;
    const char* rights = std::from_chars(dash + 1, line.end(), memory.end, 16).ptr + 1;
    if (rights[0] != 'r' || rights[1] != 'w' || rights[3] != 'p') return true;

    constexpr std::uint64_t present = std::uint64_t{1} << 63;
    constexpr std::uint64_t swapped = std::uint64_t{1} << 62;
    std::array<std::uint64_t, 512> states{};
    for (Address page = memory.begin; page < memory.end;) {
      const std::size_t count = std::min(states.size(), (memory.end - page) / page_bytes);
      // A page whose state cannot be read may be in use.
      std::fill_n(states.begin(), count, swapped);
      ::syscall(SYS_pread64, page_states_, states.data(), count * sizeof states[0],
                page / page_bytes * sizeof states[0]);
      bytes_read_ += count * sizeof states[0];
      for (std::size_t i = 0; i < count; ++i, page += page_bytes) {
        if ((states[i] & (present | swapped)) == 0 || has_targets(page)) continue;
        if ((states[i] & present) != 0 || can_read(page)) {
          read({page, page + page_bytes});
        } else if (errno != EFAULT) {
          return false;
        }
      }
    }
    return true;
  }

  /// A stack's guard passes for a swapped page.
  static bool can_read(Address page) {
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{pointer_to(page), 1};
    return ::syscall(SYS_process_vm_readv, ::syscall(SYS_getpid), &to, 1L, &from, 1L, 0L) == 1;
  }

  [[nodiscard]] auto first_after(Address address) const {
    return std::ranges::partition_point(
        targets_, [&](const Target& target) { return target.block.begin <= address; });
  }

  /// Whether `page` is in one of the extents, where only a block that is reached counts.
  [[nodiscard]] bool has_targets(Address page) const {
    const auto is_beside = [&](const Target& target) {
      return Slot::of(target.block.begin).extent().range().contains(page);
    };
    const auto after = first_after(page);
    return (after != targets_.end() && is_beside(*after)) ||
           (after != targets_.begin() && is_beside(*std::prev(after)));
  }

  /// A word counts if it points into a block or just past it, whatever tag is above the address.
  void read(Range memory) {
    bytes_read_ += memory.size();
    const Range wanted{targets_.front().block.begin, targets_.back().block.end + 1};
    for (Address at = memory.begin; at + sizeof at <= memory.end; at += sizeof at) {
      const Address address = peek_word(at) % all_addresses.end;
      if (!wanted.contains(address)) continue;
      Target& target = *std::prev(first_after(address));
      if (address <= target.block.end) reach(target);
    }
  }

  void reach(Target& target) {
    if (!std::exchange(target.is_reached, true)) target.next = std::exchange(pending_, &target);
  }

  std::span<Target> targets_;
  Target* pending_ = nullptr;
  std::uint64_t bytes_read_ = 0;
  long page_states_ = open_file("/proc/self/pagemap");
};

PointerSearch::PointerSearch(std::span<Extent* const> extents) noexcept {
  std::size_t count = 0;
  for (const Extent* extent : extents) extent->for_each_block([&](const Slot&) { ++count; });
  if (count == 0) return;
  const std::size_t bytes = sizeof *bytes_read_ + count * sizeof(Target);
  void* shared = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return;
  shared_ = {address_of(shared), address_of(shared) + bytes};
  bytes_read_ = static_cast<std::uint64_t*>(shared);
  targets_ = {pointer_to<Target>(address_of(bytes_read_ + 1)), count};
  auto target = targets_.begin();
  for (const Extent* extent : extents) {
    extent->for_each_block([&](const Slot& block) {
      *target++ = {.block = {block.payload(), block.payload() + block.block_size()}};
    });
  }

  // Unlike `fork`, this runs no handler of the program, sends it no SIGCHLD, and makes no child
  // that its `wait` could return.
  child_ = static_cast<pid_t>(::syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L));
  if (child_ != 0) return;
  // Its copies of descriptors would keep files locked and sockets open.
  ::syscall(SYS_close_range, 0U, ~0U, 0U);
  *bytes_read_ = Marker{targets_}.run();
  ::_exit(0);
}

PointerSearch::~PointerSearch() {
  wait();
  if (shared_.size() != 0) ::munmap(pointer_to(shared_.begin), shared_.size());
}

std::uint64_t PointerSearch::wait() noexcept {
  if (child_ > 0) ::waitpid(std::exchange(child_, -1), nullptr, __WALL);
  return bytes_read_ != nullptr ? *bytes_read_ : 0;
}

bool PointerSearch::missed(const Slot& block) const noexcept {
  const auto found = std::ranges::partition_point(
      targets_, [&](const Target& target) { return target.block.begin < block.payload(); });
  return found != targets_.end() && *bytes_read_ != 0 && found->block.begin == block.payload() &&
         !found->is_reached;
}

}  // namespace perdure::detail
