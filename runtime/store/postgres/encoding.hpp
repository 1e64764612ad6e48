#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/store/batch.hpp"

namespace perdure::detail::pg {

/// Reads the names that workers have defined, which only an error needs.
using ReadDefinitions = std::function<std::vector<std::string>()>;

/// A batch as sql/commit.sql takes it: JSON for its structure, and one blob for its payloads.
/// It refers to the batch.
class EncodedBatch {
 public:
  explicit EncodedBatch(const Batch& batch);

  /// All of the batch but its time, to which the caller adds.
  nlohmann::json args = nlohmann::json::object();
  std::string blob;
  /// The payloads that would make the blob too large. They go ahead, each in a message of its own.
  std::vector<std::string_view> staged;
  /// The names of the children, where they have to be defined.
  std::set<std::string> spawned_names;

  /// Tells a retry of a batch from another batch.
  [[nodiscard]] std::size_t fingerprint() const;

  /// The leases that had ended before the batch came to its writes.
  [[nodiscard]] std::set<Lease> refused(const nlohmann::json& answer) const;
  [[nodiscard]] Committed decode(const nlohmann::json& answer,
                                 const ReadDefinitions& definitions) const;

 private:
  nlohmann::json add(std::string_view payload);
  nlohmann::json describe(const Submission& submission);
  nlohmann::json describe_changes(const TaskWrite& write);
  void add_requests();
  void add_writes();

  const Batch& batch_;
  /// For each write, its lease's place among the leases, from 1. It is 0 if an earlier write of the
  /// batch ends that lease.
  std::vector<std::size_t> places_;
};

[[nodiscard]] Reply decode_reply(const Request& request, const nlohmann::json& reply,
                                 const ReadDefinitions& definitions);

}  // namespace perdure::detail::pg
