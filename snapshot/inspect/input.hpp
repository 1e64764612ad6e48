#pragma once

#include <perdure/snapshot.hpp>

#include <filesystem>
#include <variant>

#include "snapshot/inspect/go/state.hpp"

namespace perdure::detail::inspect {

/// Reads a snapshot, compressed or not, or a state of the Go writer. The file may be a pipe.
/// Throws as `Snapshot::load` does, but leaves the file unnamed.
std::variant<Snapshot, GoState> read_input(const std::filesystem::path& path);

}  // namespace perdure::detail::inspect
