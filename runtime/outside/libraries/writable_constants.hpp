#pragma once

#include <sys/mman.h>

#include "snapshot/arch/memory.hpp"
#include "snapshot/program/elf/module.hpp"

namespace perdure::detail {

/// Changes words that the loader has filled in, and may have made read-only since.
class WritableConstants {
 public:
  explicit WritableConstants(const Module& module)
      : variables_(module.variables),
        constants_(module.relocated_constants),
        // The loader leaves a last, partial page writable.
        pages_{align_down(constants_.begin, page_bytes), align_down(constants_.end, page_bytes)} {}
  ~WritableConstants() { protect(); }
  WritableConstants(const WritableConstants&) = delete;
  WritableConstants& operator=(const WritableConstants&) = delete;

  /// Returns false, and stores nothing, if the word cannot be made writable.
  bool store(Address slot, std::uint64_t value) {
    if (!constants_.contains(slot) && !variables_.contains(slot)) return false;
    if (pages_.contains(slot) && !is_writable_) {
      is_writable_ =
          ::mprotect(pointer_to(pages_.begin), pages_.size(), PROT_READ | PROT_WRITE) == 0;
      if (!is_writable_) return false;
    }
    std::memcpy(pointer_to(slot), &value, sizeof value);
    return true;
  }

  void protect() {
    if (is_writable_) ::mprotect(pointer_to(pages_.begin), pages_.size(), PROT_READ);
    is_writable_ = false;
  }

 private:
  Range variables_;
  Range constants_;
  Range pages_;
  bool is_writable_ = false;
};

}  // namespace perdure::detail
