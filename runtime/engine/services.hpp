#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <typeindex>

namespace perdure::detail {

/// The objects that steps can ask for by type. Any thread may call it.
class Services {
 public:
  /// Returns false if there is one of that type already.
  bool add(std::type_index type, std::shared_ptr<void> object) {
    const std::lock_guard lock{mutex_};
    return objects_.emplace(type, std::move(object)).second;
  }

  [[nodiscard]] void* find(std::type_index type) {
    const std::lock_guard lock{mutex_};
    const auto found = objects_.find(type);
    return found != objects_.end() ? found->second.get() : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::type_index, std::shared_ptr<void>> objects_;
};

}  // namespace perdure::detail
