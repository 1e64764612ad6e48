#include "runtime/store/sqlite/vfs.hpp"

#include <unistd.h>

#include <atomic>

#include "runtime/store/sqlite/locks.hpp"
#include "runtime/store/sqlite/page_scrubbing.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// SQLite's status for an operation that returns false if a lock is in its way. SQLite takes the
/// cause of a failure from `errno`.
template <class Operation>
int status_of(int failure, const Operation& operation) noexcept {
  try {
    return operation() ? SQLITE_OK : SQLITE_BUSY;
  } catch (const std::exception&) {
    return failure;
  }
}

}  // namespace

/// The default VFS's file follows it in memory.
struct Vfs::File : sqlite3_file {
  Vfs* vfs;

  static Vfs& vfs_of(sqlite3_file* file) { return *static_cast<File*>(file)->vfs; }
  static sqlite3_file* inner_of(sqlite3_file* file) { return static_cast<File*>(file) + 1; }

  template <auto method, class... Arguments>
  static int pass_on(sqlite3_file* file, Arguments... arguments) {
    return (inner_of(file)->pMethods->*method)(inner_of(file), arguments...);
  }

  template <auto method, class... Arguments>
  static int pass_on_vfs(sqlite3_vfs* self, Arguments... arguments) {
    sqlite3_vfs* const inner = static_cast<Vfs*>(self)->inner_;
    return (inner->*method)(inner, arguments...);
  }

  static int write_page(sqlite3_file* file, const void* page, int size, sqlite3_int64 offset) try {
    const auto copy =
        scrubbed({static_cast<const std::uint8_t*>(page), static_cast<std::size_t>(size)},
                 vfs_of(file).store_);
    return pass_on<&sqlite3_io_methods::xWrite>(file, copy ? copy->data() : page, size, offset);
  } catch (const std::exception&) {
    return SQLITE_IOERR_WRITE;
  }

  static int lock(sqlite3_file* file, int level) {
    return status_of(SQLITE_IOERR_LOCK, [&] { return vfs_of(file).raise_lock(level); });
  }

  static int unlock(sqlite3_file* file, int level) {
    return status_of(SQLITE_IOERR_UNLOCK, [&] {
      vfs_of(file).lower_lock(level);
      return true;
    });
  }

  static int close(sqlite3_file* file) {
    unlock(file, SQLITE_LOCK_NONE);
    return pass_on<&sqlite3_io_methods::xClose>(file);
  }

  static int is_reserved(sqlite3_file* file, int* answer) {
    const Vfs& vfs = vfs_of(file);
    return status_of(SQLITE_IOERR_CHECKRESERVEDLOCK, [&] {
      *answer =
          int{vfs.lock_level_ > SQLITE_LOCK_SHARED || vfs.store_.lock_of_others(reserved_byte)};
      return true;
    });
  }

  static int map_index(sqlite3_file* file, int number, int size, int extend,
                       void volatile** region) {
    Vfs& vfs = vfs_of(file);
    return status_of(SQLITE_IOERR_SHMMAP, [&] {
      if (!vfs.index_) {
        auto index = std::make_unique<LogIndex>(vfs.store_);
        if (!index->attach()) return false;
        vfs.index_ = std::move(index);
      }
      *region = vfs.index_->region(static_cast<std::size_t>(number), static_cast<std::size_t>(size),
                                   extend != 0);
      return true;
    });
  }

  static int lock_index(sqlite3_file* file, int first, int count, int flags) {
    LogIndex* const index = vfs_of(file).index();
    if (index == nullptr) return SQLITE_IOERR_SHMLOCK;
    const LogIndex::Slots slots = ((1U << count) - 1) << first;
    if ((flags & SQLITE_SHM_UNLOCK) != 0) {
      index->unlock(slots);
      return SQLITE_OK;
    }
    const auto mode = (flags & SQLITE_SHM_SHARED) != 0 ? LockMode::shared : LockMode::exclusive;
    return status_of(SQLITE_IOERR_SHMLOCK, [&] { return index->try_lock(slots, mode); });
  }

  static int unmap_index(sqlite3_file* file, int remove) {
    const std::unique_ptr<LogIndex> index = std::move(vfs_of(file).index_);
    if (index && remove != 0) unlink(index->file().path().c_str());
    return SQLITE_OK;
  }

  static const sqlite3_io_methods methods;
};

const sqlite3_io_methods Vfs::File::methods{
    .iVersion = 3,
    .xClose = close,
    .xRead = pass_on<&sqlite3_io_methods::xRead>,
    .xWrite = write_page,
    .xTruncate = pass_on<&sqlite3_io_methods::xTruncate>,
    .xSync = pass_on<&sqlite3_io_methods::xSync>,
    .xFileSize = pass_on<&sqlite3_io_methods::xFileSize>,
    .xLock = lock,
    .xUnlock = unlock,
    .xCheckReservedLock = is_reserved,
    .xFileControl = pass_on<&sqlite3_io_methods::xFileControl>,
    .xSectorSize = pass_on<&sqlite3_io_methods::xSectorSize>,
    .xDeviceCharacteristics = pass_on<&sqlite3_io_methods::xDeviceCharacteristics>,
    .xShmMap = map_index,
    .xShmLock = lock_index,
    .xShmBarrier = [](sqlite3_file*) { std::atomic_thread_fence(std::memory_order_seq_cst); },
    .xShmUnmap = unmap_index,
    .xFetch = pass_on<&sqlite3_io_methods::xFetch>,
    .xUnfetch = pass_on<&sqlite3_io_methods::xUnfetch>};

Vfs::Vfs(LockedFile& store)
    : sqlite3_vfs{},
      store_(store),
      inner_(sqlite3_vfs_find(nullptr)),
      name_(concat("perdure-", this)) {
  if (inner_ == nullptr) fail(Errc::unavailable, "SQLite could not be initialized");
  iVersion = 1;
  szOsFile = static_cast<int>(sizeof(File)) + inner_->szOsFile;
  mxPathname = inner_->mxPathname;
  zName = name_.c_str();
  xOpen = open;
  xDelete = File::pass_on_vfs<&sqlite3_vfs::xDelete>;
  xAccess = File::pass_on_vfs<&sqlite3_vfs::xAccess>;
  xFullPathname = File::pass_on_vfs<&sqlite3_vfs::xFullPathname>;
  xRandomness = File::pass_on_vfs<&sqlite3_vfs::xRandomness>;
  xSleep = File::pass_on_vfs<&sqlite3_vfs::xSleep>;
  xCurrentTime = File::pass_on_vfs<&sqlite3_vfs::xCurrentTime>;
  xGetLastError = File::pass_on_vfs<&sqlite3_vfs::xGetLastError>;
  sqlite3_vfs_register(this, 0);
}

Vfs::~Vfs() { sqlite3_vfs_unregister(this); }

int Vfs::open(sqlite3_vfs* self, const char* path, sqlite3_file* file, int flags, int* opened) {
  auto* const vfs = static_cast<Vfs*>(self);
  sqlite3_vfs* const inner = vfs->inner_;
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0) return inner->xOpen(inner, path, file, flags, opened);
  const int status = inner->xOpen(inner, path, File::inner_of(file), flags, opened);
  file->pMethods = status == SQLITE_OK ? &File::methods : nullptr;
  static_cast<File*>(file)->vfs = vfs;
  return status;
}

bool Vfs::raise_lock(int level) {
  if (level <= lock_level_) return true;
  bool is_taken = false;
  if (level == SQLITE_LOCK_SHARED) {
    // A writer that waits for the readers to leave holds this byte, to keep new ones out.
    if (!store_.try_lock(pending_byte, LockMode::shared)) return false;
    is_taken = store_.try_lock(reader_bytes, LockMode::shared);
    store_.unlock(pending_byte);
  } else if (level == SQLITE_LOCK_RESERVED) {
    is_taken = store_.try_lock(reserved_byte, LockMode::exclusive);
  } else {
    if (!store_.try_lock(pending_byte, LockMode::exclusive)) return false;
    lock_level_ = SQLITE_LOCK_PENDING;
    is_taken = store_.try_lock(reader_bytes, LockMode::exclusive);
  }
  if (is_taken) lock_level_ = level;
  return is_taken;
}

void Vfs::lower_lock(int level) {
  if (level >= lock_level_) return;
  if (level == SQLITE_LOCK_SHARED) {
    store_.lock(reader_bytes, LockMode::shared);
  } else {
    store_.unlock(reader_bytes);
  }
  store_.unlock({pending_byte.start, pending_byte.length + reserved_byte.length});
  lock_level_ = level;
}

}  // namespace perdure::detail::sqlite_store
