#pragma once

#include <filesystem>
#include <functional>
#include <memory>

namespace perdure {

namespace detail {
class Connection;
}

/// Says where tasks are kept. Making one opens nothing; a `Runtime` does that.
class Store {
 public:
  Store() = default;

 private:
  friend detail::Connection;

  std::function<std::shared_ptr<detail::Connection>()> connect_;
};

/// A SQLite file, which is created on first use. One process at a time runs its tasks, and any
/// number of others may submit, signal and read. It must be on a local file system.
[[nodiscard]] Store sqlite(const std::filesystem::path& path);

}  // namespace perdure
