#include "runtime/coroutine/thread_state.hpp"

#include <cxxabi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <initializer_list>
#include <string_view>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/process/fault_handler.hpp"

namespace perdure::detail {

namespace {

/// Safe in a signal handler.
void print(std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (::write(STDERR_FILENO, part.data(), part.size()) < 0) return;
  }
}

/// An address is seldom given to another fiber, so one that is still mapped is taken to be there.
bool still_exists(const Fiber* fiber) {
  return ::msync(pointer_to(align_down(address_of(fiber), page_bytes)), 1, MS_ASYNC) == 0;
}

bool explain_trap(const Fiber* fiber, Address address) {
  const std::string_view cause = fiber->traps().explain(address);
  if (cause.empty()) return false;
  print({"perdure: coroutine `", fiber->name(), "` used a stale pointer: ", cause,
         "; keep no address of the process across a yield\n"});
  return true;
}

bool explain_overflow(const Fiber* fiber, Address address) {
  if (!fiber->stack().guard().contains(address)) return false;
  std::array<char, 20> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), fiber->stack_bytes() / 1024).ptr;
  print({"perdure: stack overflow in coroutine `",
         fiber->name(),
         "`, whose stack has ",
         {digits.data(), end},
         " KiB; raise stack_bytes in its options\n"});
  return true;
}

void explain_fault(Address address) {
  // The caller of a coroutine may follow a stale pointer too, as it copies the yielded value.
  for (const Fiber* fiber : std::array<const Fiber*, 2>{this_thread.running, this_thread.latest}) {
    if (!still_exists(fiber)) continue;
    if (explain_trap(fiber, address) || explain_overflow(fiber, address)) return;
  }
}

}  // namespace

void prepare_this_thread() {
  if (this_thread.id != 0) return;
  static constinit std::atomic<std::uint64_t> last_id = 0;
  fault_explainer = explain_fault;
  handle_faults_on_this_thread();
  this_thread.error_number = &errno;
  this_thread.exceptions = reinterpret_cast<ExceptionGlobals*>(abi::__cxa_get_globals());
  this_thread.id = ++last_id;
}

}  // namespace perdure::detail
