#include "runtime/outside/c_library/c_library_use.hpp"

#include <perdure/v1/c_library_use.pb.h>
#include <stdio_ext.h>
#include <unistd.h>

#include <cfenv>
#include <utility>

#include "runtime/arch/machine.hpp"
#include "runtime/memory/context.hpp"
#include "runtime/outside/c_library/offences.hpp"
#include "runtime/outside/c_library/used_state.hpp"

namespace perdure::detail {

namespace {

/// A resume does not print again what came before the snapshot, so a kill must not lose it.
void flush_standard_output() {
  // A thread that has the lock may be blocked in a write.
  if (::ftrylockfile(stdout) != 0) return;
  if (::__fpending(stdout) != 0) ::fflush_unlocked(stdout);
  ::funlockfile(stdout);
}

bool needs_state(const v1::CLibraryUse& saved) {
  return !saved.clocks().empty() || saved.has_rand() || saved.has_drand48() ||
         saved.tokens_case() != v1::CLibraryUse::TOKENS_NOT_SET || saved.has_input() ||
         !saved.settings().empty() || saved.option_index() != 0;
}

}  // namespace

void CLibraryUse::save(Program& program, Image& image, v1::CLibraryUse& saved) {
  if (image.stack.size() == 0) return check_rerun(program, image, saved);
  const int flags = is_arriving_ ? exception_flags_ : std::fetestexcept(FE_ALL_EXCEPT);
  if (flags >= 0) saved.set_exception_flags(static_cast<std::uint32_t>(flags));
  if (clocks_read_.groups != 0) (state_ ? state_->clocks : Clocks{}).save(clocks_read_, saved);
  flush_standard_output();
  if (state_ == nullptr) return;

  Offences offences{program, image};
  state_->sequences.save(saved, offences);
  state_->tokens.save(saved);
  state_->input.save(saved, offences);
  state_->settings.save(program, saved, offences);
  saved.set_option_index(state_->option_index);
}

void CLibraryUse::restore(Program& program, const v1::CLibraryUse& saved, bool checks) {
  if (saved.floating_point_case() == v1::CLibraryUse::kExceptionFlags) {
    exception_flags_ = static_cast<std::int16_t>(saved.exception_flags() & FE_ALL_EXCEPT);
  }
  if (!needs_state(saved)) return;

  state_ = std::make_shared<UsedState>();
  clocks_read_.groups = state_->clocks.restore(saved);
  state_->sequences.restore(saved);
  state_->tokens.restore(saved);
  state_->input.restore(saved);
  state_->settings.restore(program, saved, checks);
  state_->option_index = saved.option_index();
}

void CLibraryUse::check_rerun(Program& program, Image& image, v1::CLibraryUse& saved) {
  if (state_ == nullptr) return;
  Offences offences{program, image};
  state_->sequences.check_rerun(offences);
  state_->input.check_rerun(offences);
  state_->settings.save(program, saved, offences);
}

void CLibraryUse::enter_slowly() noexcept {
  if (std::exchange(is_arriving_, false)) arrive();
  cin_place_ = place_in_cin();
}

void CLibraryUse::note_cin_use() noexcept {
  if (place_in_cin() != cin_place_) made_state()->input.has_read_cin();
}

void CLibraryUse::arrive() noexcept {
  if (exception_flags_ >= 0) {
    std::feclearexcept(FE_ALL_EXCEPT);
    ::fesetexcept(exception_flags_);
  }
  if (state_ == nullptr) return;
  if (state_->option_index != 0) optind = state_->option_index;
  clocks_read_.note(clocks_read_.groups);
  state_->clocks.start();
  state_->input.start();
}

const std::shared_ptr<UsedState>& CLibraryUse::existing_state() noexcept {
  if (state_ == nullptr && outer_ != nullptr) state_ = outer_->existing_state();
  return state_;
}

const std::shared_ptr<UsedState>& CLibraryUse::made_state() {
  if (state_ == nullptr) {
    const ProcessHeapScope process_heap;
    state_ = outer_ != nullptr ? outer_->made_state() : std::make_shared<UsedState>();
  }
  return state_;
}

UsedState* CLibraryUse::of_own_code() {
  if (running_c_library == nullptr || memory_context.heap == nullptr) return nullptr;
  // A handler on a signal stack interrupts the coroutine, and is no part of it.
  if (!coroutine_area().contains(address_of(__builtin_frame_address(0)))) return nullptr;
  return running_c_library->made_state().get();
}

UsedState* CLibraryUse::of_running() {
  return running_c_library == nullptr ? nullptr : running_c_library->existing_state().get();
}

const ClockOffsets* CLibraryUse::clock_offsets(ClockGroups groups) noexcept {
  if (running_c_library == nullptr || memory_context.heap == nullptr) return inherited_offsets;
  for (CLibraryUse* use = running_c_library; use != nullptr; use = use->outer_) {
    use->clocks_read_.note(groups);
  }
  const UsedState* state = of_running();
  return state != nullptr && state->clocks.offsets() != nullptr ? state->clocks.offsets()
                                                                : inherited_offsets;
}

}  // namespace perdure::detail
