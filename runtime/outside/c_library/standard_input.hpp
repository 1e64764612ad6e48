#pragma once

#include <atomic>
#include <optional>
#include <streambuf>
#include <string>

#include "snapshot/model/address.hpp"

namespace perdure::v1 {
class CLibraryUse;
}

namespace perdure::detail {

class Offences;

/// After `sync_with_stdio(false)`, `std::cin` reads from this buffer, mostly without any call.
inline constinit std::atomic<std::streambuf*> own_buffer_of_cin = nullptr;

/// Where the next read from that buffer is. Null until it has been filled, and on all threads but
/// the main one, where it may move under another thread's reads.
const char* place_in_cin() noexcept;

/// One coroutine's reading of the standard input, which a new process would start again. If all
/// that is left is in a buffer, a snapshot takes that along. A terminal has no place to keep.
class StandardInput {
 public:
  enum class Through { stream, descriptor };

  StandardInput() = default;
  StandardInput(const StandardInput&) = delete;
  StandardInput& operator=(const StandardInput&) = delete;
  ~StandardInput();

  /// Called before each read. After a resume, the first makes what was left the process's input.
  void will_read(Through through, Address site);
  void has_read_cin() noexcept { has_read_ = reads_descriptor_ = true; }
  /// Called before a resumed coroutine runs, in case no call will announce its first read.
  void start() noexcept;

  void save(v1::CLibraryUse& saved, Offences& offences) const;
  void restore(const v1::CLibraryUse& saved);
  void check_rerun(Offences& offences) const;

 private:
  [[nodiscard]] std::optional<std::string> what_is_left() const;

  void put_back() noexcept;

  bool has_read_ = false;
  /// The return address of the first read, or 0 if there was no call.
  Address site_ = 0;
  bool reads_descriptor_ = false;
  /// From a resume until the next read: what was left, and a file that holds it.
  std::string carried_;
  int carried_file_ = -1;
};

}  // namespace perdure::detail
