#pragma once

// glibc encodes the addresses in a `jmp_buf` with a secret that each process draws anew. So that a
// resumed coroutine can still jump, a port wraps `setjmp` and its relatives to leave a hint of that
// secret in the buffer's padding. Only a pinned program links this.

#include <csetjmp>

namespace perdure::detail {

/// Whether an earlier process filled `buffer`, for a frame on the calling coroutine's stack.
bool is_from_earlier_process(const __jmp_buf_tag* buffer);

/// `longjmp` for such a buffer, but for the signal mask. `value` is not 0.
[[noreturn]] void jump_to_earlier_buffer(const __jmp_buf_tag* buffer, int value);

}  // namespace perdure::detail
