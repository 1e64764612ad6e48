#pragma once

// Getting new pages of a file from the kernel costs more than filling them with events.

#include <semaphore.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <thread>

namespace perdure::detail {

/// A thread that prefaults one segment at a time, ahead of its writer. No writer waits for it, and
/// any may call it without taking a lock.
class Prefaulter {
 public:
  /// Throws `Errc::io`.
  Prefaulter();
  ~Prefaulter();
  Prefaulter(const Prefaulter&) = delete;
  Prefaulter& operator=(const Prefaulter&) = delete;

  /// Starts on a writer's new mapping, and then unmaps its last. Returns false, and does neither,
  /// if the new one is small or the thread is at work.
  [[nodiscard]] bool offer(std::span<std::byte> segment, std::span<std::byte> last) noexcept;

  /// For a segment that its writer is done with. If this returns true, the thread is still using
  /// the mapping, and will unmap it. Otherwise the caller may.
  [[nodiscard]] bool hand_over(std::span<std::byte> segment) noexcept;

 private:
  void run() noexcept;

  /// The address of the segment being prefaulted, or 0. Its lowest bit says it was handed over.
  std::atomic<std::uintptr_t> segment_{0};
  /// These two are for whoever set `segment_` to write, and then for the thread to read.
  std::size_t segment_bytes_ = 0;
  std::span<std::byte> last_;
  /// Posted once for each segment, and once more with none to end the thread.
  sem_t wake_{};
  std::thread thread_;
};

}  // namespace perdure::detail
