#include "runtime/process/fault_handler.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>

#include "runtime/memory/context.hpp"

namespace perdure::detail {

namespace {

struct sigaction earlier_action;

void on_fault(int signal, siginfo_t* info, void* context) {
  const FaultExplainer explain = fault_explainer.load();
  const bool is_fault = info->si_code > 0;
  const int error_number = errno;
  if (is_fault && explain != nullptr) explain(address_of(info->si_addr));
  errno = error_number;

  pass_signal_on(earlier_action, signal, info, context);
}

/// The handler needs a stack of its own, as the one that overflowed has no room.
class SignalStack {
 public:
  SignalStack() {
    stack_t present{};
    ::sigaltstack(nullptr, &present);
    if ((present.ss_flags & SS_DISABLE) == 0) return;
    memory_ = std::make_unique_for_overwrite<Memory>();
    const stack_t own{.ss_sp = memory_->data(), .ss_flags = 0, .ss_size = memory_->size()};
    ::sigaltstack(&own, nullptr);
  }

  ~SignalStack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    if (memory_ != nullptr) ::sigaltstack(&none, nullptr);
  }

  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

 private:
  using Memory = std::array<std::byte, 256 * 1024>;
  std::unique_ptr<Memory> memory_;
};

}  // namespace

void pass_signal_on(const struct sigaction& earlier, int signal, siginfo_t* info, void* context) {
  if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN) {
    earlier.sa_handler(signal);
  } else {
    // The faulting instruction runs again, so a core dump shows it.
    ::sigaction(signal, &earlier, nullptr);
    if (info->si_code <= 0) ::raise(signal);
  }
}

void handle_faults_on_this_thread() {
  const ProcessHeapScope process_heap;
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    return ::sigaction(SIGSEGV, &action, &earlier_action);
  }();
  thread_local const SignalStack signal_stack;
}

}  // namespace perdure::detail
