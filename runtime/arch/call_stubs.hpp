#pragma once

// Stubs that stand in for a shared library's functions. A stub reports a call and then jumps on, so
// it leaves no frame behind.

#include <atomic>
#include <cstdint>
#include <span>

#include "snapshot/arch/instruction.hpp"

namespace perdure::detail {

using CallArguments = std::array<std::uint64_t, argument_registers.size()>;

/// What one stub reads. It lies `stub_distance` bytes after the stub.
struct StubRecord {
  Address common_code = 0;
  Address target = 0;
  /// Set by each call on a thread that has no listener.
  std::atomic<bool>* is_called_unheard = nullptr;
  void* subject = nullptr;
};

constexpr std::uint64_t stub_distance = std::uint64_t{64} * 1024;

/// Fills `stub_distance` bytes with stubs, one to each `sizeof(StubRecord)`.
void write_stubs(std::span<std::byte> code);
/// What goes in `StubRecord::common_code`.
Address prepare_common_code();

}  // namespace perdure::detail

// The runtime defines these three for the stubs.
extern "C" {

/// While this is null, the thread's calls are not reported.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local void* perdure_call_listener;

/// Returns whether `perdure_report_call` must follow. It runs at every call, with only the lowest
/// 128 bits of vector arguments saved, so it must not call the C library.
bool perdure_screen_call(const perdure::detail::StubRecord& record,
                         const perdure::detail::CallArguments& arguments) noexcept;
void perdure_report_call(const perdure::detail::StubRecord& record,
                         const perdure::detail::CallArguments& arguments) noexcept;
}
