#pragma once

// The locks on a store's own file. docs/store-format.md explains them.

#include <functional>
#include <optional>
#include <string>

#include "runtime/store/sqlite/locked_file.hpp"

namespace perdure::detail::sqlite_store {

// No two of these are adjacent, so that the kernel never merges and splits them.

/// Held by a connection while it opens the store.
inline constexpr ByteRange opening_byte{0};
/// Held by a writer while it waits for SQLite's write lock. A writer that has just committed thus
/// cannot overtake one that is waiting.
inline constexpr ByteRange gate_byte{2};
/// Shared by all connections, on the store's file, its log and the log's index alike.
inline constexpr ByteRange in_use_byte{4};
/// Shared by the connections that have found one of those files overwritten.
inline constexpr ByteRange overwritten_byte{6};

// SQLite's own, as every version of it has them.
inline constexpr ByteRange pending_byte{0x40000000};
inline constexpr ByteRange reserved_byte{pending_byte.start + 1};
inline constexpr ByteRange reader_bytes{pending_byte.start + 2, 510};

/// Takes the one worker's lock. Throws `Errc::store_in_use` if another keeps it.
void lock_as_worker(LockedFile& store);
void unlock_as_worker(LockedFile& store);

/// Asks `obstacle` until it gives nothing, for a second, and for as long as the process that it
/// gives has been killed and is still exiting. Returns its last answer. An unknown process is 0.
std::optional<pid_t> wait_out(const std::function<std::optional<pid_t>()>& obstacle);
/// For a message.
std::string name_of_process(pid_t process);

}  // namespace perdure::detail::sqlite_store
