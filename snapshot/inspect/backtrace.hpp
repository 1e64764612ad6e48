#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snapshot/inspect/shown.hpp"
#include "snapshot/inspect/snapshot_view.hpp"

namespace perdure::detail::inspect {

struct BacktraceOptions {
  ValueLimits values;
  /// The most frames to show. The innermost and outermost are kept.
  std::uint64_t frames = 40;
  /// Folds neither recursion nor the frames of perdure and the standard library.
  bool unfold = false;
  /// Only the frame with this number.
  std::optional<std::uint64_t> frame;
};

struct ShownVariable {
  Shown value;
  bool is_parameter = false;
  bool may_be_uninitialized = false;
  /// Where `show_path` found it, if it passed over one of the same name that is optimized out.
  std::optional<std::uint64_t> outer_frame = {};
};

/// One call, inlined or not, or some adjacent ones that are folded. Its texts are safe to print.
struct ShownFrame {
  enum class Fold : std::uint8_t { none, library, recursion, limit };

  /// From 0 for the innermost call, whatever is folded.
  std::uint64_t number = 0;
  Fold fold = Fold::none;
  std::uint64_t count = 1;

  // What is not known is empty or zero.
  std::string function = {};
  std::string file = {};
  std::uint32_t line = 0;
  Address return_address = 0;
  bool is_inlined = false;
  std::vector<ShownVariable> variables = {};
};

/// Innermost first. Throws `Errc::invalid_argument` if there is no `options.frame`.
std::vector<ShownFrame> backtrace(SnapshotView& view, const BacktraceOptions& options);

/// The captures and arguments of the coroutine's body.
std::vector<ShownVariable> show_body(SnapshotView& view, const ValueLimits& limits);

/// The part of a variable that `path` leads to. Unless `options.frame` says where, the variable is
/// the innermost of that name that has a value, in the program's own frames or else the body.
/// Throws `Errc::invalid_argument` with what there is instead.
ShownVariable show_path(SnapshotView& view, std::string_view path, const BacktraceOptions& options);

}  // namespace perdure::detail::inspect
