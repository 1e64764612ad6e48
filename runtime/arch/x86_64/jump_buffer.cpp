#include "runtime/arch/jump_buffer.hpp"

#include <bit>
#include <cstddef>
#include <cstring>
#include <initializer_list>

#include "runtime/arch/machine.hpp"

// The hint is the low half of the secret. These must leave the stack as their caller has it.
#define PERDURE_WRAP_SETJMP(name)                                                    \
  extern "C" __attribute__((naked, weak, no_stack_protector)) void __wrap_##name() { \
    asm("mov %fs:0x30, %eax; mov %eax, 68(%rdi); jmp __real_" #name "@PLT");         \
  }

PERDURE_WRAP_SETJMP(setjmp)
PERDURE_WRAP_SETJMP(_setjmp)
PERDURE_WRAP_SETJMP(__sigsetjmp)

namespace perdure::detail {

namespace {

constexpr std::size_t hint_offset = 68;
static_assert(offsetof(__jmp_buf_tag, __mask_was_saved) + sizeof(int) == hint_offset &&
              offsetof(__jmp_buf_tag, __saved_mask) == hint_offset + sizeof(std::uint32_t));

constexpr std::uint64_t low_half = 0xffff'ffff;
/// No coroutine's stack is larger.
constexpr std::uint64_t farthest_jump_bytes = std::uint64_t{17} << 30;

/// The start of a `jmp_buf`.
struct JumpRegisters {
  std::uint64_t rbx, rbp, r12, r13, r14, r15, sp, pc;
};

JumpRegisters decoded(const __jmp_buf_tag* buffer, std::uint64_t secret) {
  auto registers = std::bit_cast<JumpRegisters>(buffer->__jmpbuf);
  for (std::uint64_t* word : {&registers.rbp, &registers.sp, &registers.pc}) {
    *word = std::rotr(*word, 17) ^ secret;
  }
  return registers;
}

/// The buffer has an address of the executable's code, all of which has the same high half.
std::uint64_t secret_of(const __jmp_buf_tag* buffer) {
  std::uint32_t hint = 0;
  std::memcpy(&hint, pointer_to(address_of(buffer) + hint_offset), sizeof hint);
  return ((decoded(buffer, 0).pc ^ address_of(&secret_of)) & ~low_half) | hint;
}

}  // namespace

bool is_from_earlier_process(const __jmp_buf_tag* buffer) {
  const Address here = address_of(__builtin_frame_address(0));
  std::uint64_t own_secret = 0;
  asm("mov %%fs:0x30, %0" : "=r"(own_secret));
  // A handler on a signal stack may jump back into a coroutine.
  const Range callers =
      coroutine_area().contains(here) ? Range{here, here + farthest_jump_bytes} : coroutine_area();
  const JumpRegisters as_own = decoded(buffer, own_secret);
  const bool is_own = (as_own.sp | as_own.pc) >> 47 == 0 &&
                      (callers.contains(as_own.sp) || !coroutine_area().contains(here));
  return !is_own && callers.contains(decoded(buffer, secret_of(buffer)).sp);
}

void jump_to_earlier_buffer(const __jmp_buf_tag* buffer, int value) {
  const JumpRegisters registers = decoded(buffer, secret_of(buffer));
  asm volatile(
      "mov (%0), %%rbx; mov 8(%0), %%rbp; mov 16(%0), %%r12; mov 24(%0), %%r13;"
      "mov 32(%0), %%r14; mov 40(%0), %%r15; mov 56(%0), %%rdx; mov 48(%0), %%rsp; jmp *%%rdx"
      :
      : "D"(&registers), "a"(value)
      : "memory");
  __builtin_unreachable();
}

}  // namespace perdure::detail
