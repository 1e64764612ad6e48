#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "schema/base/mutex.hpp"

namespace perdure::detail {

/// The objects that steps can ask for by type. Any thread may call it.
class Services {
 public:
  struct Service {
    std::shared_ptr<void> object;
    bool is_const = false;
  };

  /// Returns false if there is one of that type already.
  bool add(std::type_index type, Service service) {
    const Lock lock{mutex_};
    return objects_.emplace(type, std::move(service)).second;
  }

  [[nodiscard]] const Service* find(std::type_index type) {
    const Lock lock{mutex_};
    const auto found = objects_.find(type);
    return found != objects_.end() ? &found->second : nullptr;
  }

 private:
  Mutex mutex_;
  std::map<std::type_index, Service> objects_ PERDURE_GUARDED_BY(mutex_);
};

}  // namespace perdure::detail
