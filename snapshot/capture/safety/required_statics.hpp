#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "snapshot/capture/safety/conditions.hpp"
#include "snapshot/capture/safety/offences.hpp"
#include "snapshot/capture/safety/process_memory.hpp"
#include "snapshot/program/code/lazy_use.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

/// Collects the variables that this process initialized on first use, and that a coroutine may go
/// on using.
class RequiredStatics {
 public:
  RequiredStatics(Program& program, const Image& image)
      : program_(program), image_(image), uses_(program.lazy_uses(*image.initializations)) {}

  /// Whether `address` leads to such a variable that has not been collected yet: it points to
  /// one, or to code that uses one.
  [[nodiscard]] bool lacks(Address address) {
    return executable_.contains(address) && lacks_variable(address);
  }
  /// Collects what it leads to. `user` holds the pointer, and `is_certain` to follow it.
  void add_pointer(Address address, const std::string& user, bool is_certain);
  /// Collects those that a frame's code reaches.
  void add_code(const Registers& registers);

  /// Decides on each. What the host initialized becomes a condition of the resume. What a coroutine
  /// did is carried, or else is an offence, unless `offences` is null.
  void finish(ProcessMemory& memory, ResumeConditions& conditions, Offences* offences);

 private:
  [[nodiscard]] bool lacks_variable(Address address);

  Program& program_;
  const Image& image_;
  /// With room for a pointer past its last variable.
  Range executable_{program_.executable().memory.begin, program_.executable().memory.end + 1};
  /// Addresses of code and constants that lead to nothing more.
  std::unordered_set<Address> settled_;
  std::shared_ptr<LazyUses> uses_;
  std::map<const LazyObject*, std::string> users_;
};

/// Throws `Errc::resume_refused` if this process has not initialized one of the statics, and cannot
/// take it from the snapshot.
void require_initialized(const Module& executable, const ResumeConditions& conditions);

}  // namespace perdure::detail
