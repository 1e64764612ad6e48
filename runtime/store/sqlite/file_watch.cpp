#include "runtime/store/sqlite/file_watch.hpp"

#include <sys/sysmacros.h>
#include <unistd.h>

#include "runtime/store/sqlite/locks.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::sqlite_store {

namespace {

/// This much has the root of every table, one of which changes with nearly every commit.
constexpr std::size_t start_bytes = 160 * 1024;

constexpr const char* seen_by_another = "another connection has found its files overwritten";

std::string in_words(const std::filesystem::path& file) {
  return concat("the file ", printable(file.filename().native()));
}

bool is_in_use(const std::filesystem::path& path) {
  try {
    return LockedFile{path}.lock_of_others(in_use_byte).has_value();
  } catch (const Error& error) {
    // The last connection to close removes the file, and another may have made it again since.
    const bool is_forbidden =
        faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK, AT_EACCESS) != 0 && errno != ENOENT;
    if (is_forbidden || error.code() == Errc::unavailable) throw;
    return false;
  }
}

/// What became of `file`, unless `path` still leads to it. `wanted` are the fields of `found`.
std::optional<FileWatch::Fault> look_up(const std::filesystem::path& path, const LockedFile& file,
                                        unsigned wanted, struct statx& found) {
  const char* fate = "replaced";
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_INO | wanted, &found) != 0) {
    if (errno != ENOENT && errno != ENOTDIR) fail_on_file("examine", path);
    fate = "deleted or moved";
  } else if (FileId{makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino} ==
             file.id()) {
    return std::nullopt;
  }
  return FileWatch::Fault{concat(in_words(path), " was ", fate, " while it was open"), true};
}

std::optional<FileWatch::Fault> look_up(const LockedFile& file, unsigned wanted,
                                        struct statx& found) {
  return look_up(file.path(), file, wanted, found);
}

}  // namespace

void FileWatch::check_others(const LockedFile& store) {
  std::string problem;
  // A connection that is closing lets go of the files one by one.
  const auto obstacle = wait_out([&]() -> std::optional<pid_t> {
    problem = seen_by_another;
    if (store.lock_of_others(overwritten_byte)) return 0;
    const bool store_is_in_use = store.lock_of_others(in_use_byte).has_value();
    for (const char* suffix : {"-wal", "-shm"}) {
      const std::filesystem::path companion = store.path().native() + suffix;
      if (is_in_use(companion) == store_is_in_use) continue;
      problem = concat(in_words(store.path()), " and ", in_words(companion),
                       " do not belong together, since one of them was deleted, moved or replaced "
                       "while it was open");
      return 0;
    }
    return std::nullopt;
  });
  if (obstacle) fail(Errc::io, problem, "; stop every process that has the store open");
}

FileWatch::FileWatch(LockedFile& store, LogIndex& index, std::filesystem::path named)
    : store_(store), index_(index), log_(store.path().native() + "-wal"), named_(std::move(named)) {
  for (LockedFile* file : {&store_, &log_, &index_.file()})
    file->lock(in_use_byte, LockMode::shared);
}

FileWatch::~FileWatch() {
  for (LockedFile* file : {&store_, &log_, &index_.file()}) file->unlock(in_use_byte);
}

std::optional<FileWatch::Fault> FileWatch::find_fault() {
  if (store_.descriptor() < 0) return Fault{"it was opened before a fork, by the parent"};

  struct statx found {};
  std::optional<Fault> fault = look_up(index_.file(), STATX_SIZE, found);
  // Reading the index would now be a SIGBUS.
  if (!fault && found.stx_size < index_.mapped_bytes()) {
    return condemn(in_words(index_.file().path()) + " was cut short while it was open");
  }
  const LogIndex::Progress progress = index_.progress();
  const std::uint64_t log_bytes = index_.committed_log_bytes();
  if (auto of_store = look_up(store_, STATX_SIZE | STATX_MTIME, found)) return of_store;
  if (is_overwritten({progress, found.stx_size,
                      found.stx_mtime.tv_sec * 1'000'000'000 + found.stx_mtime.tv_nsec})) {
    return condemn(in_words(store_.path()) + " was overwritten while it was open");
  }
  if (auto of_log = look_up(log_, STATX_SIZE, found)) return of_log;
  if (found.stx_size < log_bytes && index_.progress() == progress) {
    return condemn(in_words(log_.path()) + " was cut short while it was open");
  }
  if (!fault && named_.native() != store_.path().native())
    fault = look_up(named_, store_, 0, found);
  return fault;
}

bool FileWatch::is_overwritten(Sighting now) {
  const bool is_comparable = last_ && last_->progress == now.progress;
  if (is_comparable && last_->size == now.size && last_->modified_ns == now.modified_ns) {
    return false;
  }
  // A checkpoint hides from this connection what came before it, but not from the one that ran it.
  if (store_.lock_of_others(overwritten_byte)) return true;
  if (now.progress.copied != now.progress.attempted) return false;
  now.hash_of_start = hash_of_start();
  if (index_.progress() != now.progress) return false;
  if (is_comparable && (last_->size != now.size || last_->hash_of_start != now.hash_of_start)) {
    return true;
  }
  last_ = now;
  return false;
}

std::size_t FileWatch::hash_of_start() const {
  std::string start(start_bytes, '\0');
  if (pread(store_.descriptor(), start.data(), start.size(), 0) < 0) {
    fail_on_file("read", store_.path());
  }
  return std::hash<std::string>{}(start);
}

FileWatch::Fault FileWatch::condemn(std::string description) {
  store_.lock(overwritten_byte, LockMode::shared);
  return {std::move(description)};
}

}  // namespace perdure::detail::sqlite_store
