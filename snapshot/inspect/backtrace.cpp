#include "snapshot/inspect/backtrace.hpp"

#include <algorithm>
#include <filesystem>
#include <span>

#include "schema/base/text.hpp"
#include "snapshot/inspect/cpp_path.hpp"
#include "snapshot/inspect/cpp_values.hpp"
#include "snapshot/inspect/names.hpp"
#include "snapshot/program/debug/call_plan.hpp"

namespace perdure::detail::inspect {
namespace {

using Fold = ShownFrame::Fold;

struct Call {
  const Activation* activation = nullptr;
  Address return_address = 0;
  bool is_inlined = false;
  Fold fold = Fold::none;

  [[nodiscard]] bool is_library() const {
    return activation->is_runtime || debug::is_library_function(activation->place.function);
  }
  [[nodiscard]] bool repeats(const Call& other) const {
    return return_address == other.return_address &&
           activation->place.function == other.activation->place.function;
  }
};

std::vector<Call> calls_in(const SnapshotView& view) {
  static const Activation unknown;
  std::vector<Call> calls;
  Address return_address = 0;
  auto memory = view.state().frames().begin();
  for (const Activations& frame : view.types().description().frames) {
    if (frame.empty()) calls.push_back({&unknown, return_address});
    for (const Activation& each : frame) {
      calls.push_back({&each, return_address, &each != &frame.back()});
    }
    // A frame ends with the address in its caller that it returns to.
    const Bytes bytes = memory++->data;
    return_address = bytes.size() < 8 ? 0 : load_word(address_of(bytes.last(8).data()));
  }
  return calls;
}

const Call& numbered(const std::vector<Call>& calls, std::uint64_t number) {
  if (number >= calls.size()) {
    fail(Errc::invalid_argument, "there is no frame ", number, "; it has ", calls.size(),
         ", numbered from 0");
  }
  return calls[number];
}

/// Folds all but the first and last rounds of each long run of one short sequence of calls.
void fold_recursion(std::span<Call> calls) {
  constexpr std::size_t longest_round = 32;
  constexpr std::size_t fewest_rounds = 6;
  for (std::size_t start = 0; start < calls.size(); ++start) {
    for (std::size_t round = 1; round <= longest_round; ++round) {
      std::size_t end = start + round;
      while (end < calls.size() && calls[end].repeats(calls[end - round])) ++end;
      if (end - start < fewest_rounds * round) continue;
      for (start += 2 * round; start < end - round; ++start) calls[start].fold = Fold::recursion;
      break;
    }
  }
}

/// Folds the middle of the stack, if more than `most` calls would be shown.
void fold_excess(std::span<Call> calls, std::uint64_t most) {
  const auto shown = static_cast<std::uint64_t>(std::ranges::count(calls, Fold::none, &Call::fold));
  if (shown <= most) return;
  const std::uint64_t outermost = most / 4;
  std::uint64_t rank = 0;
  for (Call& call : calls) {
    const bool is_between = rank >= most - outermost && rank < shown - outermost;
    if (call.fold == Fold::none) ++rank;
    if (is_between) call.fold = Fold::limit;
  }
}

ShownVariable show(SnapshotView& view, const Variable& variable, const ValueLimits& limits) {
  const Local* local = variable.local;
  return {show_variable(view, variable, limits), local != nullptr && local->is_parameter,
          local != nullptr && local->may_be_uninitialized && value_of(view, *local).has_value()};
}

std::vector<ShownVariable> show(SnapshotView& view, const std::vector<Variable>& variables,
                                const ValueLimits& limits) {
  std::vector<ShownVariable> shown;
  shown.reserve(variables.size());
  for (const Variable& variable : variables) shown.push_back(show(view, variable, limits));
  return shown;
}

ShownFrame show(SnapshotView& view, const Call& call, std::uint64_t number,
                const ValueLimits& limits) {
  const SourcePlace& place = call.activation->place;
  return {.number = number,
          .function = tidy(place.function),
          .file = std::filesystem::path{tidy(place.file)}.lexically_normal(),
          .line = place.line,
          .return_address = call.return_address,
          .is_inlined = call.is_inlined,
          .variables = show(view, variables_of(view, *call.activation), limits)};
}

struct Candidate {
  Variable variable;
  /// Absent for one of the body's.
  std::optional<std::uint64_t> frame;
};

/// Of two variables with one name, the one that hides the other comes first.
std::vector<Candidate> variables_in_reach(SnapshotView& view, std::optional<std::uint64_t> only) {
  const std::vector<Call> calls = calls_in(view);
  std::vector<Candidate> candidates;
  const auto add = [&](std::vector<Variable> more, std::optional<std::uint64_t> frame) {
    std::ranges::reverse(more);
    for (Variable& each : more) candidates.push_back({std::move(each), frame});
  };
  if (only) {
    add(variables_of(view, *numbered(calls, *only).activation), only);
    return candidates;
  }
  for (std::uint64_t number = 0; number < calls.size(); ++number) {
    if (!calls[number].is_library()) add(variables_of(view, *calls[number].activation), number);
  }
  add(body_variables(view), std::nullopt);
  return candidates;
}

[[noreturn]] void refuse_name(const SnapshotView& view, const std::string& name,
                              const std::vector<Candidate>& candidates) {
  std::vector<std::string> names;
  names.reserve(candidates.size());
  for (const Candidate& each : candidates) names.push_back(each.variable.object.name);
  std::ranges::sort(names);
  fail(Errc::invalid_argument, "there is no variable `", name, "`",
       !view.types().has_debug_info() ? ", because the program had no debug info"
       : names.empty()                ? ", nor any other"
                                      : "; there are " + list_of(names));
}

}  // namespace

std::vector<ShownFrame> backtrace(SnapshotView& view, const BacktraceOptions& options) {
  std::vector<Call> calls = calls_in(view);
  if (options.frame) {
    return {show(view, numbered(calls, *options.frame), *options.frame, options.values)};
  }
  if (!options.unfold) {
    for (Call& call : calls) call.fold = call.is_library() ? Fold::library : Fold::none;
    fold_recursion(calls);
  }
  fold_excess(calls, options.frames);

  std::vector<ShownFrame> frames;
  for (std::uint64_t number = 0; number < calls.size(); ++number) {
    const Call& call = calls[number];
    if (call.fold == Fold::none) {
      frames.push_back(show(view, call, number, options.values));
    } else if (!frames.empty() && frames.back().fold == call.fold) {
      ++frames.back().count;
    } else {
      frames.push_back({.number = number, .fold = call.fold});
    }
  }
  return frames;
}

std::vector<ShownVariable> show_body(SnapshotView& view, const ValueLimits& limits) {
  return show(view, body_variables(view), limits);
}

ShownVariable show_path(SnapshotView& view, std::string_view path,
                        const BacktraceOptions& options) {
  const std::vector<PathStep> steps = parse_path(path);
  if (steps.front().kind != PathStep::Kind::member) {
    fail(Errc::invalid_argument, "the path `", path, "` must start with a variable");
  }
  const std::vector<Candidate> candidates = variables_in_reach(view, options.frame);
  const auto is_named = [&](const Candidate& each) {
    return each.variable.object.name == steps.front().text;
  };
  const auto innermost = std::ranges::find_if(candidates, is_named);
  if (innermost == candidates.end()) refuse_name(view, steps.front().text, candidates);
  // An inlined lambda's captures are often optimized out, while what they refer to is not.
  auto chosen = std::find_if(innermost, candidates.end(), [&](const Candidate& each) {
    return is_named(each) && each.frame && each.variable.object.value;
  });
  if (chosen == candidates.end()) chosen = innermost;

  Variable part = follow(view, chosen->variable, std::span{steps}.subspan(1));
  part.object.name = tidy(path);
  ShownVariable shown = show(view, part, options.values);
  if (chosen != innermost) shown.outer_frame = chosen->frame;
  return shown;
}

}  // namespace perdure::detail::inspect
