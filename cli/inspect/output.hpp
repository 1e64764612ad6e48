#pragma once

#include <string>
#include <vector>

#include "snapshot/inspect/go/state.hpp"
#include "snapshot/inspect/report.hpp"

namespace perdure::detail::inspect {

std::string as_text(const SnapshotReport& report);
std::string as_text(const ShownVariable& variable);
std::string as_text(const std::vector<ShownFrame>& frames);
/// A state of the Go writer.
std::string as_text(const StateSummary& summary, const ShownVariable& root);

std::string as_json(const SnapshotReport& report);
std::string as_json(const ShownVariable& variable);
/// An array, as in a report.
std::string as_json(const std::vector<ShownFrame>& frames);
std::string as_json(const GoState& state);

}  // namespace perdure::detail::inspect
