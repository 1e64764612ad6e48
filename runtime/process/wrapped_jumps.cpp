// `longjmp` and its relatives, which may be given a buffer that an earlier process filled.

#include <csignal>

#include "runtime/arch/jump_buffer.hpp"
#include "runtime/process/wrap.hpp"

namespace perdure::detail {

namespace {

[[noreturn]] void long_jump(void (*real)(__jmp_buf_tag*, int), __jmp_buf_tag* buffer, int value) {
  if (!is_from_earlier_process(buffer)) {
    real(buffer, value);
    __builtin_unreachable();
  }
  if (buffer->__mask_was_saved != 0) ::pthread_sigmask(SIG_SETMASK, &buffer->__saved_mask, nullptr);
  jump_to_earlier_buffer(buffer, value == 0 ? 1 : value);
}

}  // namespace

#define PERDURE_WRAP_JUMP(name)                                   \
  PERDURE_WRAP(name, void, (__jmp_buf_tag * buffer, int value)) { \
    long_jump(__real_##name, buffer, value);                      \
  }

PERDURE_WRAP_JUMP(longjmp)
PERDURE_WRAP_JUMP(_longjmp)
PERDURE_WRAP_JUMP(siglongjmp)
PERDURE_WRAP_JUMP(__longjmp_chk)

}  // namespace perdure::detail
