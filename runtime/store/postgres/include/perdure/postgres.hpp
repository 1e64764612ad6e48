#pragma once

// The shared store. Link perdure::postgres.

#include <perdure/store.hpp>
#include <perdure/task_info.hpp>

#include <string>
#include <string_view>

namespace perdure {

struct PostgresOptions {
  /// Whether workers LISTEN for work. Turn it off behind a transaction pooler.
  bool listen = true;
  /// How often a worker looks for work that it was not told of.
  Duration poll_interval = std::chrono::milliseconds{500};
  /// A server that leaves a statement unanswered for this long counts as away.
  Duration answer_timeout = std::chrono::seconds{60};
};

/// A PostgreSQL database, in whose schema `perdure` any number of workers share their tasks. `url`
/// is any libpq connection string. The tables are created on first use.
[[nodiscard]] Store postgres(std::string_view url, const PostgresOptions& options = {});

}  // namespace perdure
