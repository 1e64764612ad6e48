#include "runtime/outside/c_library/standard_input.hpp"

#include <perdure/v1/c_library_use.pb.h>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "runtime/memory/context.hpp"
#include "runtime/outside/c_library/offences.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

bool input_descriptor_is_at_end() {
  struct stat status {};
  // Of the devices that are not terminals, none has a place to keep.
  if (::fstat(STDIN_FILENO, &status) != 0 || S_ISCHR(status.st_mode)) return true;
  if (S_ISREG(status.st_mode)) return ::lseek(STDIN_FILENO, 0, SEEK_CUR) >= status.st_size;
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return ::poll(&input, 1, 0) == 1 && input.revents == POLLHUP;
}

std::string buffered_in_file(const FILE& file) {
  constexpr int reads_what_was_pushed_back = 0x100;
  std::string text{file._IO_read_ptr, file._IO_read_end};
  if ((file._flags & reads_what_was_pushed_back) != 0) {
    text.append(file._IO_save_base, file._IO_save_end);
  }
  return text;
}

/// A derived class may name a protected member, and use that on any object.
struct GetArea : std::streambuf {
  static std::string_view of(const std::streambuf& buffer) {
    return {(buffer.*&GetArea::gptr)(), (buffer.*&GetArea::egptr)()};
  }
  static void drop(std::streambuf& buffer) {
    (buffer.*&GetArea::gbump)(static_cast<int>(of(buffer).size()));
  }
};

}  // namespace

const char* place_in_cin() noexcept {
  static constinit thread_local std::optional<bool> is_main_thread;
  const std::streambuf* buffer = own_buffer_of_cin;
  if (buffer == nullptr) return nullptr;
  if (!is_main_thread) is_main_thread = ::gettid() == ::getpid();
  return *is_main_thread ? GetArea::of(*buffer).data() : nullptr;
}

StandardInput::~StandardInput() {
  if (carried_file_ >= 0) ::close(carried_file_);
}

void StandardInput::will_read(Through through, Address site) {
  if (site_ == 0) site_ = site;
  reads_descriptor_ |= through == Through::descriptor;
  has_read_ = true;
  put_back();
}

void StandardInput::start() noexcept {
  if (carried_file_ < 0 || place_in_cin() == nullptr) return;
  GetArea::drop(*own_buffer_of_cin);
  put_back();
}

void StandardInput::put_back() noexcept {
  if (carried_file_ < 0) return;
  const ProcessHeapScope process_heap;
  ::__fpurge(stdin);
  ::clearerr(stdin);
  const int file = std::exchange(carried_file_, -1);
  if (file == STDIN_FILENO) return;
  ::dup2(file, STDIN_FILENO);
  ::close(file);
}

std::optional<std::string> StandardInput::what_is_left() const {
  if (carried_file_ >= 0) return carried_;
  // A thread that has the lock is reading, and may be blocked.
  if (::ftrylockfile(stdin) != 0) return std::nullopt;
  const std::unique_ptr<FILE, void (*)(FILE*)> unlock{stdin, ::funlockfile};
  if (::feof(stdin) == 0 && !input_descriptor_is_at_end()) return std::nullopt;
  const std::streambuf* buffer = reads_descriptor_ ? own_buffer_of_cin.load() : nullptr;
  return std::string{buffer != nullptr ? GetArea::of(*buffer) : ""} + buffered_in_file(*stdin);
}

void StandardInput::save(v1::CLibraryUse& saved, Offences& offences) const {
  if (!has_read_ || (carried_file_ < 0 && ::isatty(STDIN_FILENO) != 0)) return;
  if (const auto text = what_is_left()) {
    saved.mutable_input()->set_text(*text);
    saved.mutable_input()->set_site(site_);
  } else {
    offences.add(site_, "has read part of the standard input, whose position is not saved",
                 "read to its end before the yield, or read a file through perdure::InputFile");
  }
}

void StandardInput::restore(const v1::CLibraryUse& saved) {
  if (!saved.has_input()) return;
  has_read_ = true;
  site_ = saved.input().site();
  carried_ = saved.input().text();
  carried_file_ = ::memfd_create("standard input", MFD_CLOEXEC);
  if (carried_file_ < 0 ||
      ::pwrite(carried_file_, carried_.data(), carried_.size(), 0) != std::ssize(carried_)) {
    fail_errno("cannot keep the rest of its standard input");
  }
}

void StandardInput::check_rerun(Offences& offences) const {
  if (!has_read_) return;
  offences.add(site_, "reads the standard input, which has moved on when it runs again",
               "read it in a step");
}

}  // namespace perdure::detail
