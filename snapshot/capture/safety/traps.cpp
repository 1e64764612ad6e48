#include "snapshot/capture/safety/traps.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <unordered_map>

#include "schema/base/text.hpp"
#include "snapshot/capture/safety/zones.hpp"
#include "snapshot/program/elf/early_layout.hpp"

namespace perdure::detail {
namespace {

bool map_inaccessible(Address page) {
  void* const wanted = pointer_to<void>(page);
  void* const mapped = ::mmap(wanted, page_bytes, PROT_NONE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  // Sanitizers and Valgrind take the address as a hint.
  if (mapped != wanted && mapped != MAP_FAILED) ::munmap(mapped, page_bytes);
  return mapped == wanted;
}

// Before any constructor can call malloc, those of shared libraries too.
[[gnu::used, gnu::section(".preinit_array")]] void (*const at_start)() = block_the_break;

/// Where the main thread's stack may grow, which a trap would stop.
Range main_stack_room() {
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 30;
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  const Address top = ::getauxval(AT_EXECFN);
  return {top - std::min<std::uint64_t>(limit.rlim_cur, most_bytes), top};
}

class Reservations {
 public:
  static Reservations& instance() {
    static Reservations& reservations = *new Reservations;
    return reservations;
  }

  bool acquire(const TrapPage& trap) {
    const Address page = trap.address;
    const std::lock_guard lock{mutex_};
    if (!trap.is_of_coroutine && !users_.contains(page) &&
        (stack_room_.contains(page) || !map_inaccessible(page))) {
      return false;
    }
    ++users_[page];
    zones.add({page, page + page_bytes});
    return true;
  }

  void release(const TrapPage& trap) {
    const std::lock_guard lock{mutex_};
    if (--users_[trap.address] != 0) return;
    users_.erase(trap.address);
    if (!trap.is_of_coroutine) ::munmap(pointer_to<void>(trap.address), page_bytes);
  }

  bool contains(Address page) {
    const std::lock_guard lock{mutex_};
    return users_.contains(page);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Address, std::size_t> users_;
  Range stack_room_ = main_stack_room();
};

}  // namespace

// The break follows the executable closely, so a pinned program's heap would often lie where an
// earlier run had its own, and leave no room for traps. With the break blocked, malloc uses mmap,
// whose addresses vary far more, and cannot be mistaken for small integers.
void block_the_break() {
  if (early_layout().has_fixed_address)
    map_inaccessible(align_up(address_of(::sbrk(0)), page_bytes));
}

void Traps::reserve(const ResumeConditions& conditions) {
  const bool is_writer = conditions.writer == this_process();
  pages_.reserve(conditions.traps.size());
  for (TrapPage trap : conditions.traps) {
    if (is_writer && !trap.is_inherited) continue;
    if (Reservations::instance().acquire(trap)) {
      pages_.push_back(std::move(trap));
    } else if (trap.is_required()) {
      fail(
          Errc::resume_refused, trap.cause,
          ", and this process cannot reserve that address to catch a use of it; keep no address of "
          "the process across a yield, or resume in a new process with address randomization on");
    }
  }
}

Traps::~Traps() {
  for (const TrapPage& trap : pages_) Reservations::instance().release(trap);
}

std::string_view Traps::explain(Address address) const noexcept {
  std::string_view cause;
  for (const TrapPage& trap : pages_) {
    // An object, or its allocator's header, may reach into the next page.
    const Range near{trap.address - page_bytes, trap.address + 2 * page_bytes};
    if (!near.contains(address)) continue;
    if (trap.is_required()) return trap.cause;
    if (!trap.cause.empty()) cause = trap.cause;
    if (cause.empty())
      cause = "a saved word pointed into the memory of the process that wrote the snapshot";
  }
  return cause;
}

bool has_address_randomization() {
  constexpr unsigned long query = 0xffff'ffff;
  const int persona = ::personality(query);
  if (persona != -1 && (persona & ADDR_NO_RANDOMIZE) != 0) return false;
  return std::ifstream{"/proc/sys/kernel/randomize_va_space"}.get() != '0';
}

bool is_trapped(Address address) {
  return Reservations::instance().contains(align_down(address, page_bytes));
}

}  // namespace perdure::detail
