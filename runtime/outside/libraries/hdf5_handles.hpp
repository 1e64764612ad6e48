#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "runtime/arch/call_stubs.hpp"
#include "runtime/outside/libraries/library.hpp"
#include "snapshot/model/image.hpp"

namespace perdure::detail {

/// What one coroutine has open in a shared HDF5. That library's memory changes at every call, and
/// all that lasts of it for a caller is handles, which are numbers, and a few settings.
class Hdf5Handles {
 public:
  /// Fast, and calls no library.
  [[nodiscard]] bool must_hear_of(const CallArguments& arguments) const;
  /// This and `finding` call HDF5, which may then forget its last error.
  void before_call(const EntryPoint& entry, const CallArguments& arguments);

  /// What a new process would lack, to follow the coroutine's name. Otherwise empty.
  [[nodiscard]] std::string finding(const Image& image) const;
  /// Null until the first call.
  [[nodiscard]] const Library* library() const { return library_; }

 private:
  using Handle = std::int64_t;

  void begin(const Library& library);
  [[nodiscard]] bool is_open(Handle handle) const;

  const Library* library_ = nullptr;
  int (*is_valid_)(Handle) = nullptr;
  /// The files, and the objects in them, that were open before the coroutine's first call.
  std::set<Handle> of_process_;
  /// Those that it has passed to HDF5. Some may be closed.
  std::set<Handle> given_;
  std::size_t prune_at_ = 0;
  /// The first call that changed a setting, or used one of `of_process_`.
  const EntryPoint* lasting_call_ = nullptr;
};

}  // namespace perdure::detail
