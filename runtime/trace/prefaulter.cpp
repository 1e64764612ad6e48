#include "runtime/trace/prefaulter.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/trace/background_thread.hpp"
#include "schema/base/prefault.hpp"

namespace perdure::detail {
namespace {

/// The writer needs the start of a segment at once, and so prefaults that itself.
constexpr std::size_t head_start_bytes = 256 * 1024;
/// The process's other threads cannot map or unmap anything during a call.
constexpr std::size_t bytes_per_call = 256 * 1024;

constexpr std::uintptr_t handed_over = 1;

}  // namespace

Prefaulter::Prefaulter() {
  sem_init(&wake_, 0, 0);
  thread_ = start_background_thread("perdure-pages", [this] { run(); });
}

Prefaulter::~Prefaulter() {
  sem_post(&wake_);
  thread_.join();
  sem_destroy(&wake_);
}

bool Prefaulter::offer(std::span<std::byte> segment, std::span<std::byte> last) noexcept {
  if (segment.size() <= head_start_bytes) return false;
  std::uintptr_t none = 0;
  if (!segment_.compare_exchange_strong(none, reinterpret_cast<std::uintptr_t>(segment.data())))
    return false;
  segment_bytes_ = segment.size();
  last_ = last;
  sem_post(&wake_);
  return true;
}

bool Prefaulter::hand_over(std::span<std::byte> segment) noexcept {
  auto address = reinterpret_cast<std::uintptr_t>(segment.data());
  return segment_.compare_exchange_strong(address, address | handed_over);
}

void Prefaulter::run() noexcept {
  for (;;) {
    TEMP_FAILURE_RETRY(sem_wait(&wake_));
    const std::span segment{reinterpret_cast<std::byte*>(segment_ & ~handed_over), segment_bytes_};
    if (segment.data() == nullptr) return;
    for (std::size_t done = head_start_bytes;
         done < segment.size() && (segment_ & handed_over) == 0; done += bytes_per_call) {
      prefault(segment.subspan(done, std::min(bytes_per_call, segment.size() - done)));
    }
    munmap(last_.data(), last_.size());
    if ((segment_.exchange(0) & handed_over) != 0) munmap(segment.data(), segment.size());
  }
}

}  // namespace perdure::detail
