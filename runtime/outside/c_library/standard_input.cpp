#include "runtime/outside/c_library/standard_input.hpp"

#include <perdure/v1/c_library_use.pb.h>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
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
  static std::string of(const std::streambuf& buffer) {
    return {(buffer.*&GetArea::gptr)(), (buffer.*&GetArea::egptr)()};
  }
};

}  // namespace

StandardInput::~StandardInput() {
  if (carried_file_ >= 0) ::close(carried_file_);
}

void StandardInput::will_read(Through through, Address site) {
  if (site_ == 0) site_ = site;
  reads_descriptor_ |= through == Through::descriptor;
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
  // After `sync_with_stdio(false)`, `std::cin` reads the descriptor into a buffer of its own.
  const auto* own_buffer = dynamic_cast<const std::filebuf*>(std::cin.rdbuf());
  return (reads_descriptor_ && own_buffer != nullptr ? GetArea::of(*own_buffer) : "") +
         buffered_in_file(*stdin);
}

void StandardInput::save(v1::CLibraryUse& saved, Offences& offences) const {
  if (site_ == 0 || (carried_file_ < 0 && ::isatty(STDIN_FILENO) != 0)) return;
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
  site_ = saved.input().site();
  carried_ = saved.input().text();
  carried_file_ = ::memfd_create("standard input", MFD_CLOEXEC);
  if (carried_file_ < 0 ||
      ::pwrite(carried_file_, carried_.data(), carried_.size(), 0) != std::ssize(carried_)) {
    fail_errno("cannot keep the rest of its standard input");
  }
}

void StandardInput::check_rerun(Offences& offences) const {
  if (site_ == 0) return;
  offences.add(site_, "reads the standard input, which has moved on when it runs again",
               "read it in a step");
}

}  // namespace perdure::detail
