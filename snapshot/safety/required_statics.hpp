#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "snapshot/code/lazy_use.hpp"
#include "snapshot/safety/conditions.hpp"

namespace perdure::detail {

/// Collects the variables that this process initialized on first use, and that a coroutine may go
/// on using.
class RequiredStatics {
 public:
  explicit RequiredStatics(const Image& image) : uses_(LazyUses::given(image.initializations)) {}

  /// Whether `address` is in such a variable that has not been collected yet.
  [[nodiscard]] bool lacks(Address address) const {
    return variables_.contains(address) && lacks_variable(address);
  }
  /// Collects it, given that it is lacking. `user` holds the pointer.
  void add_pointer(Address address, std::string user);
  /// Collects those that a frame's code reaches.
  void add_code(const Registers& registers);

  std::vector<RequiredStatic> take();

 private:
  [[nodiscard]] bool lacks_variable(Address address) const;

  Range variables_ = own_module().variables;
  std::shared_ptr<LazyUses> uses_;
  std::map<const LazyObject*, std::string> users_;
};

/// Throws `Errc::resume_refused` if this process has not initialized one of them.
void require_initialized(std::span<const RequiredStatic> statics);

}  // namespace perdure::detail
