#include "runtime/engine/crash_desk.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>
#include <mutex>
#include <utility>

#include "runtime/process/fault_handler.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

std::array<struct sigaction, NSIG> earlier_actions;

void on_crash(int signal, siginfo_t* info, void* context) {
  const bool is_own = info->si_code > 0 || info->si_pid == ::getpid();
  if (Blame* blame = is_own ? std::exchange(Blame::present, nullptr) : nullptr) {
    blame->signal = signal;
    blame->desk->report(*blame);
  }
  pass_signal_on(earlier_actions.at(static_cast<std::size_t>(signal)), signal, info, context);
}

}  // namespace

Doorbell::Doorbell() : descriptor_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) fail_errno("cannot make an eventfd");
}

Doorbell::~Doorbell() { ::close(descriptor_); }

void Doorbell::ring() const noexcept { ::eventfd_write(descriptor_, 1); }

bool Doorbell::wait_for(Duration timeout, int other) const {
  std::array<pollfd, 2> watched{{{descriptor_, POLLIN, 0}, {other, POLLIN, 0}}};
  const std::int64_t micros = std::max<std::int64_t>(timeout.count(), 0);
  const timespec limit{micros / 1'000'000, micros % 1'000'000 * 1000};
  ::ppoll(watched.data(), watched.size(), &limit, nullptr);
  eventfd_t rings = 0;
  if (watched[0].revents != 0) ::eventfd_read(descriptor_, &rings);
  return watched[1].revents != 0;
}

std::optional<Crash> CrashDesk::waiting() const {
  const Blame* blame = report_.load();
  if (blame == nullptr) return std::nullopt;
  return Crash{.lease = blame->lease,
               .cause = concat("SIG", ::sigabbrev_np(blame->signal), " in ",
                               blame->code == Blame::Code::step ? "one of its steps" : "its body"),
               .distrust_snapshot = blame->code == Blame::Code::resumed_body};
}

void CrashDesk::report(const Blame& blame) noexcept {
  constexpr int patience_ms = 5000;
  bool reported = false;
  for (int waited_ms = 0; waited_ms < patience_ms; ++waited_ms) {
    const Blame* none = nullptr;
    if (!reported && report_.compare_exchange_strong(none, &blame)) {
      reported = true;
      doorbell.ring();
    }
    if (reported && report_.load() != &blame) return;
    const timespec millisecond{0, 1'000'000};
    ::nanosleep(&millisecond, nullptr);
  }
}

void watch_for_crashes() {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action {};
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
      ::sigaction(signal, &action, &earlier_actions.at(static_cast<std::size_t>(signal)));
    }
  });
}

}  // namespace perdure::detail
