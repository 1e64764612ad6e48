#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/outside/libraries/known_libraries.hpp"
#include "snapshot/program/elf/module.hpp"

namespace perdure::detail {

class LibraryCode;
struct HeldBlocks;
struct VariablesCopy;

/// One loading of a shared library that is not part of the platform. It is never destroyed.
struct Library {
  Module module;
  /// Its soname, or else the name of its file.
  std::string name;
  /// Its build id, or else a checksum of its code and constants.
  std::string identity;
  const KnownLibrary* known = nullptr;
  /// It was loaded with the executable, so it stays.
  bool is_permanent = false;
  /// Itself, and then all that it needs, directly or not.
  std::vector<Library*> closure;
  /// The words that the loader fills at a function's first call. They may be among its variables.
  Range loader_slots;

  std::atomic<bool> is_loaded = true;
  /// As `perdure::process_library` declares.
  std::atomic<bool> belongs_to_process = false;
  /// Code other than a coroutine's has called it since `outside_calls` last grew.
  std::atomic<bool> is_called_outside = false;
  std::atomic<std::uint64_t> outside_calls = 0;
  /// The slots that lead to the linker's wrappers, and what they held before.
  std::vector<std::pair<Address, Address>> unwrapped_slots;

  /// Guards the rest, which is worked out when it is first needed.
  std::mutex mutex;
  std::shared_ptr<const HeldBlocks> held;
  std::uint64_t held_generation = 0;
  std::shared_ptr<const VariablesCopy> latest_copy;
  std::shared_ptr<LibraryCode> code;

  /// Is greater after code other than a coroutine's has called it.
  std::uint64_t outside_generation() {
    if (is_called_outside && is_called_outside.exchange(false)) ++outside_calls;
    return outside_calls;
  }
};

/// A function by which code enters a library. It is never destroyed.
struct EntryPoint {
  Library* library = nullptr;
  Address address = 0;
  /// As the linker knows it. Empty for a virtual function.
  std::string name;
  /// Its calls pass through no stub, so any stretch of a coroutine may have made one.
  bool is_loose = false;
  /// Bit n says that it reads argument n. Negative until that is worked out.
  std::atomic<int> arguments = -1;
};

/// The libraries that this process has loaded. Thread-safe.
class Libraries {
 public:
  [[nodiscard]] const Module& executable() const { return modules_.executable(); }

  /// Asks the loader what has come and gone, and returns all that are loaded.
  std::vector<Library*> refresh();
  /// Among those that the last `refresh` found. Null if there is none.
  Library* at(Address address);
  std::vector<Library*> named(std::string_view name);
  template <class Visit>
  void for_each(Visit visit) {
    const std::lock_guard lock{mutex_};
    for (Library* library : loaded_) visit(*library);
  }

  void give_to_process(std::string_view name);

 private:
  void add(Module module);
  void find_closure(Library& library);

  LoadedModules modules_;
  std::mutex mutex_;
  std::deque<Library> all_;
  std::vector<Library*> loaded_;
  std::vector<std::string> given_to_process_;
  bool is_first_refresh_ = true;
};

/// The process's one instance, which is first asked for before any other thread exists.
Libraries& process_libraries();

}  // namespace perdure::detail
