#pragma once

#include <string>

#include "snapshot/inspect/go/state.hpp"
#include "snapshot/inspect/report.hpp"

namespace perdure::detail::inspect {

std::string as_text(const SnapshotReport& report);
std::string as_text(const ShownVariable& variable);
/// A state of the Go writer.
std::string as_text(const StateSummary& summary, const ShownVariable& root);

std::string as_json(const SnapshotReport& report);
std::string as_json(const ShownVariable& variable);
std::string as_json(const GoState& state);

}  // namespace perdure::detail::inspect
