#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

namespace perdure {

namespace detail {
class Connection;
}

/// Says where tasks are kept. Making one opens nothing; a `Runtime` does that.
class Store {
 public:
  using Connect = std::function<std::shared_ptr<detail::Connection>()>;

  Store() = default;
  explicit Store(Connect connect) : connect_(std::move(connect)) {}

 private:
  friend detail::Connection;

  Connect connect_;
};

/// A SQLite file, which is created on first use. One process at a time runs its tasks, and any
/// number of others may submit, signal and read. It must be on a local file system.
[[nodiscard]] Store sqlite(const std::filesystem::path& path);

}  // namespace perdure
