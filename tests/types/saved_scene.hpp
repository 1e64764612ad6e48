#pragma once

#include <perdure/snapshot.hpp>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "snapshot/inspect/snapshot_view.hpp"

namespace perdure::test {

/// Runs a scene of the `typed` program, which must not be refused.
Snapshot snapshot_of(const std::filesystem::path& program, const std::string& scene,
                     std::vector<std::string> environment = {});

/// A snapshot as the readers of values see it, without the executable.
class SavedScene {
 public:
  explicit SavedScene(const Snapshot& snapshot) : memory_(snapshot) {}

  [[nodiscard]] const detail::SavedState& state() const { return memory_.state(); }
  [[nodiscard]] const detail::TypeTables& tables() const { return memory_.types(); }

  /// The activations of a function, innermost first.
  [[nodiscard]] std::vector<const detail::Activation*> calls_of(std::string_view function) const;
  /// The innermost local of that name. The test fails if there is none.
  [[nodiscard]] const detail::Local& local(std::string_view name) const;

  /// A local's value as text, with pointers followed a few levels deep.
  std::string show(const detail::Local& local);
  std::string show(std::string_view name) { return show(local(name)); }

  /// How many blocks have each type, where an array region is written as `int x 3`.
  [[nodiscard]] std::map<std::string, std::size_t> block_types() const;

 private:
  std::string show(std::optional<detail::Value> value, int pointers_left);
  std::string show_fields(detail::Value object, int pointers_left);
  std::string show_elements(detail::Value container, int pointers_left);

  detail::inspect::SnapshotView memory_;
};

}  // namespace perdure::test
