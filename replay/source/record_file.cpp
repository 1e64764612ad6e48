#include "replay/source/record_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

/// Multiples of the page size, so that every piece starts on a page.
constexpr std::size_t records_per_mapping = 2 << 20;
constexpr std::size_t records_per_read = 512 << 10;

}  // namespace

RecordFile::RecordFile(std::filesystem::path path, std::size_t record_bytes)
    : path_(std::move(path)),
      record_bytes_(record_bytes),
      file_(std::fopen(path_.c_str(), "rbe"), std::fclose) {
  struct stat status {};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) fail_errno("cannot open ", path_);
  if (S_ISREG(status.st_mode)) {
    require_whole_records(status.st_size);
    n_records_ = status.st_size / record_bytes_;
  }
}

void RecordFile::require_whole_records(std::uint64_t total_bytes) const {
  const auto left_over = total_bytes % record_bytes_;
  if (left_over == 0) return;
  fail(Errc::truncated, path_, " is truncated mid-record: its last record, at offset ",
       total_bytes - left_over, ", has ", left_over, " of ", record_bytes_,
       " bytes; it was cut short, or is of another format");
}

void RecordFile::read(const PieceSink& sink) {
  if (n_records_) {
    read_mapped(sink, *n_records_ * record_bytes_);
  } else {
    read_pipe(sink);
  }
}

void RecordFile::read_mapped(const PieceSink& sink, std::uint64_t total_bytes) {
  for (std::uint64_t offset = 0; offset < total_bytes;) {
    const auto size = std::min(records_per_mapping * record_bytes_, total_bytes - offset);
    void* const start =
        mmap(nullptr, size, PROT_READ, MAP_SHARED, fileno(file_.get()), static_cast<off_t>(offset));
    if (start == MAP_FAILED) fail_errno("cannot map ", path_);
    const auto unmap = [size](std::byte* mapped) { munmap(mapped, size); };
    const std::unique_ptr<std::byte, decltype(unmap)> piece{static_cast<std::byte*>(start), unmap};
    sink({piece.get(), size});
    offset += size;
  }
}

void RecordFile::read_pipe(const PieceSink& sink) {
  std::vector<std::byte> buffer(records_per_read * record_bytes_);
  for (std::uint64_t total_bytes = 0; std::feof(file_.get()) == 0;) {
    const auto size = std::fread(buffer.data(), 1, buffer.size(), file_.get());
    if (std::ferror(file_.get()) != 0) fail_errno("cannot read ", path_);
    total_bytes += size;
    require_whole_records(total_bytes);
    sink({buffer.data(), size});
  }
}

}  // namespace perdure::detail
