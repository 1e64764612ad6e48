#include "runtime/arch/call_stubs.hpp"

#include <cpuid.h>

#include <algorithm>
#include <cstddef>

extern "C" {
[[gnu::visibility("hidden"), gnu::used]] bool perdure_has_xsave = false;
void perdure_common_stub();
}

// A stub comes here with its record in r11. That and r10 are free at any call into a library.
asm(R"(
  .pushsection .text
  .globl perdure_common_stub
  .hidden perdure_common_stub
  .type perdure_common_stub, @function
  .p2align 4
perdure_common_stub:
  .cfi_startproc
  mov perdure_call_listener@gottpoff(%rip), %r10
  cmpq $0, %fs:(%r10)
  jne 2f
  mov 16(%r11), %r10
  cmpb $0, (%r10)
  jne 1f
  movb $1, (%r10)
1:
  jmp *8(%r11)
2:
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  .irp name, r11, rax, r9, r8, rcx, rdx, rsi, rdi
  push %\name
  .endr
  sub $128, %rsp
  and $-16, %rsp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movaps %xmm\n, 16*\n(%rsp)
  .endr
  mov %r11, %rdi
  lea -64(%rbp), %rsi
  call perdure_screen_call@PLT
  test %al, %al
  jz 5f

  # XSAVE's area, as far as the upper halves of the 512-bit registers. Its header starts as zeros.
  sub $1664, %rsp
  and $-64, %rsp
  cmpb $0, perdure_has_xsave(%rip)
  je 3f
  xor %edx, %edx
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  mov %rdx, 512+8*\n(%rsp)
  .endr
  mov $0x46, %eax
  xsave (%rsp)
3:
  mov -8(%rbp), %rdi
  lea -64(%rbp), %rsi
  call perdure_report_call@PLT
  cmpb $0, perdure_has_xsave(%rip)
  je 4f
  xor %edx, %edx
  mov $0x46, %eax
  xrstor (%rsp)
4:
  lea -192(%rbp), %rsp
  and $-16, %rsp
5:
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movaps 16*\n(%rsp), %xmm\n
  .endr
  lea -64(%rbp), %rsp
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax, r11
  pop %\name
  .endr
  pop %rbp
  .cfi_def_cfa %rsp, 8
  .cfi_restore %rbp
  jmp *8(%r11)
  .cfi_endproc
  .size perdure_common_stub, . - perdure_common_stub
  .popsection
)");

namespace perdure::detail {

static_assert(offsetof(StubRecord, target) == 8 && offsetof(StubRecord, is_called_unheard) == 16);

void write_stubs(std::span<std::byte> code) {
  constexpr std::uint8_t int3 = 0xcc;
  constexpr std::uint64_t lea_bytes = 7;
  // lea record(%rip), %r11; jmp *(%r11)
  std::array<std::uint8_t, 10> stub{0x4c, 0x8d, 0x1d, 0, 0, 0, 0, 0x41, 0xff, 0x23};
  const auto displacement = static_cast<std::uint32_t>(stub_distance - lea_bytes);
  std::memcpy(&stub[3], &displacement, sizeof displacement);
  std::ranges::fill(code, std::byte{int3});
  for (std::size_t at = 0; at < code.size(); at += sizeof(StubRecord)) {
    std::memcpy(&code[at], stub.data(), stub.size());
  }
}

Address prepare_common_code() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  __cpuid(1, eax, ebx, ecx, edx);
  perdure_has_xsave = (ecx & bit_OSXSAVE) != 0;
  return address_of(&perdure_common_stub);
}

}  // namespace perdure::detail
