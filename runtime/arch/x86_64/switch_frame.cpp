#include "runtime/arch/switch_frame.hpp"

#include <boost/context/detail/fcontext.hpp>

#include <array>

#include "schema/base/assert.hpp"

/// The outermost frame of every stack, which calls r13 with r12. It drops the return address that
/// Boost.Context gave it, since debuggers and snapshots have no unwind rules for that code.
extern "C" __attribute__((naked, no_stack_protector)) void perdure_switch_origin(
    boost::context::detail::transfer_t /*unset*/) {
  asm(".cfi_undefined %rip; pop %rax; xor %ebp, %ebp; mov %r12, %rdi; call *%r13; ud2");
}

namespace perdure::detail {

namespace {

using boost::context::detail::make_fcontext;

/// How a frame ends, lowest address first. Before this are MXCSR, the x87 control word and, in
/// later versions of Boost, one more word.
struct FrameEnd {
  std::uint64_t r12, r13, r14, r15, rbx, rbp;
  Address return_address;
};

FrameEnd& end_of(const void* frame) {
  // A first frame reaches the top of its stack, which tells the size in the version that is linked.
  alignas(16) std::array<std::byte, 128> stack{};
  std::byte* top = stack.data() + stack.size();
  const std::uint64_t bytes =
      address_of(top) - address_of(make_fcontext(top, stack.size(), perdure_switch_origin));
  return *pointer_to<FrameEnd>(address_of(frame) + bytes - sizeof(FrameEnd));
}

}  // namespace

void* first_frame(Range stack, void (*entry)(void*), void* argument) {
  void* frame = make_fcontext(pointer_to(stack.end), stack.size(), perdure_switch_origin);
  FrameEnd& end = end_of(frame);
  // With another layout, a snapshot would judge the wrong registers.
  PERDURE_ASSERT(end.rbx == address_of(&perdure_switch_origin),
                 "this version of Boost.Context lays out its frame in an unknown way");
  end.r12 = address_of(argument);
  end.r13 = address_of(entry);
  return frame;
}

Registers registers_of(const void* switch_frame) {
  const FrameEnd& end = end_of(switch_frame);
  return {.pc = end.return_address,
          .sp = address_of(&end + 1),
          .saved = {end.rbx, end.rbp, end.r12, end.r13, end.r14, end.r15}};
}

}  // namespace perdure::detail
