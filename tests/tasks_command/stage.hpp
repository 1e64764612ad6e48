#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/store/connection.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

enum class Backend : std::uint8_t { sqlite, postgres };

/// 2026-03-01T09:30:00Z, when all that a `Stage` does itself happens.
inline constexpr TimePoint stage_time{std::chrono::seconds{1'772'357'400}};

/// A new store, the `perdure tasks` command on it, and a worker that the test plays by hand.
class Stage {
 public:
  explicit Stage(Backend backend);

  [[nodiscard]] const std::string& location() const { return location_; }
  [[nodiscard]] std::string file(std::string_view name) const { return folder_ / name; }

  /// `perdure tasks`, the first word, `--store`, and the rest.
  [[nodiscard]] Words command(Words words) const;
  /// The output of a command that must succeed.
  [[nodiscard]] std::string text(Words words) const;
  /// The same, with `--json`.
  [[nodiscard]] Json json(Words words) const;
  /// The error output of a command that must exit with `status`.
  [[nodiscard]] std::string refusal(Words words, int status = 1) const;
  /// The ids that `list` gives with these options.
  [[nodiscard]] Words listed(Words options = {}) const;

  detail::Connection& store();
  /// Joins as "worker-1" of build "b1", which defines "fulfil" and "ship".
  void join();
  void submit(const Words& ids, const std::string& name = "fulfil",
              const std::string& input = "null", const SubmitOptions& options = {});
  /// Claims the only task that can be claimed.
  detail::Lease claim();
  /// Submits and claims a task.
  detail::Lease start(const std::string& id, const std::string& input = "null");
  /// Gives the entries their positions.
  void write(detail::TaskWrite write);
  void conclude(detail::Lease lease, TaskStatus status, const std::string& result);
  detail::TaskRecord record(const std::string& id);

 private:
  TempDir folder_;
  Backend backend_;
  std::string location_;
  std::shared_ptr<detail::Connection> store_;
  bool joined_ = false;
  std::map<detail::TaskKey, std::uint64_t> positions_;
};

detail::Entry entry(detail::EntryKind kind, std::uint64_t sequence, std::string name = "",
                    std::string payload = "");
std::string failure(Errc code, std::string message);

}  // namespace perdure::test
