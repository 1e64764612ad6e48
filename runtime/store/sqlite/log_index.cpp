#include "runtime/store/sqlite/log_index.hpp"

#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>

namespace perdure::detail::sqlite_store {

namespace {

using Slots = LogIndex::Slots;

constexpr Slots write_slot = 0b1;
constexpr Slots checkpoint_slot = 0b10;
/// Those of the readers that use the log. Only a connection that starts it over takes them all.
constexpr Slots log_reader_slots = 0b1111'0000;

constexpr off_t first_slot_byte = 120;
/// Shared by all who use the index.
constexpr ByteRange users_byte{128};

// The offsets of the index's fields.
constexpr std::size_t page_size_at = 14;
constexpr std::size_t frames_at = 16;
constexpr std::size_t salt_at = 32;
constexpr std::size_t copied_at = 96;
constexpr std::size_t attempted_at = 128;

constexpr std::uint64_t log_header_bytes = 32;
constexpr std::uint64_t frame_header_bytes = 24;

/// The exclusive locks that a connection must have, when SQLite asks for these.
Slots with_implied(Slots slots) {
  if ((slots & log_reader_slots) == log_reader_slots) slots |= checkpoint_slot;
  if ((slots & checkpoint_slot) != 0) slots |= write_slot;
  return slots;
}

/// Removes the first run of adjacent slots, and returns its bytes.
ByteRange take_run(Slots& slots) {
  const int first = std::countr_zero(slots);
  const int count = std::countr_one(slots >> first);
  slots &= ~0U << (first + count);
  return {first_slot_byte + first, count};
}

}  // namespace

LogIndex::LogIndex(const LockedFile& store) : file_(store.path().native() + "-shm", &store) {}

bool LogIndex::attach() {
  const auto other = file_.lock_of_others(users_byte);
  if (!other) {
    if (!file_.try_lock(users_byte, LockMode::exclusive)) return false;
    if (ftruncate(file_.descriptor(), 0) != 0) fail_on_file("empty", file_.path());
  } else if (other->l_type == F_WRLCK) {
    // It may die before it has emptied the file.
    return false;
  }
  return file_.try_lock(users_byte, LockMode::shared);
}

std::byte* LogIndex::region(std::size_t number, std::size_t size, bool extend) {
  if (number < regions_.size()) return regions_[number];
  const auto needed = static_cast<off_t>((number + 1) * size);
  if (const off_t present = file_.status().st_size; present < needed) {
    if (!extend) return nullptr;
    // Writing to a hole would be a SIGBUS on a full disk.
    do {
      errno = posix_fallocate(file_.descriptor(), present, needed - present);
    } while (errno == EINTR);
    if (errno != 0) fail_on_file("extend", file_.path());
  }
  for (; regions_.size() <= number; mapped_bytes_ += size) {
    regions_.push_back(file_.map(static_cast<off_t>(mapped_bytes_), size));
  }
  return regions_[number];
}

bool LogIndex::try_lock(Slots slots, LockMode mode) {
  if (mode == LockMode::shared) return file_.try_lock(take_run(slots), mode);
  const Slots wanted = with_implied(exclusive_ | slots) & ~with_implied(exclusive_);
  for (Slots rest = wanted; rest != 0;) {
    Slots taken = wanted & ~rest;
    if (file_.try_lock(take_run(rest), mode)) continue;
    while (taken != 0) file_.unlock(take_run(taken));
    return false;
  }
  exclusive_ |= slots;
  return true;
}

void LogIndex::unlock(Slots slots) {
  const Slots before = with_implied(exclusive_) | slots;
  exclusive_ &= ~slots;
  for (Slots rest = before & ~with_implied(exclusive_); rest != 0;) file_.unlock(take_run(rest));
}

template <class Number>
Number LogIndex::number_at(std::size_t offset) const {
  return std::atomic_ref{*reinterpret_cast<Number*>(regions_.at(0) + offset)}.load();
}

LogIndex::Progress LogIndex::progress() const {
  return {.salt = {number_at<std::uint32_t>(salt_at), number_at<std::uint32_t>(salt_at + 4)},
          .copied = number_at<std::uint32_t>(copied_at),
          .attempted = number_at<std::uint32_t>(attempted_at)};
}

std::uint64_t LogIndex::committed_log_bytes() const {
  const std::uint64_t frames = number_at<std::uint32_t>(frames_at);
  if (frames == 0) return 0;
  return log_header_bytes + frames * (frame_header_bytes + number_at<std::uint16_t>(page_size_at));
}

}  // namespace perdure::detail::sqlite_store
