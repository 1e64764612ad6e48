#include "cli/inspect/command.hpp"

#include "cli/common/output.hpp"
#include "cli/inspect/output.hpp"
#include "snapshot/inspect/go/values.hpp"
#include "snapshot/inspect/input.hpp"

namespace perdure::detail {
namespace {

using namespace inspect;

BacktraceOptions options_of(const InspectCommand& command) {
  const BacktraceOptions usual;
  return {.values = {.elements = command.elements.value_or(usual.values.elements),
                     .characters = command.characters.value_or(usual.values.characters),
                     .depth = command.depth.value_or(usual.values.depth)},
          .frames = command.frames.value_or(usual.frames),
          .unfold = command.unfold,
          .frame = command.frame};
}

template <class... Parts>
std::string format(const InspectCommand& command, const Parts&... parts) {
  return command.json ? as_json(parts...) : as_text(parts...);
}

std::string describe(const InspectCommand& command, const Snapshot& snapshot) {
  SnapshotView view{snapshot};
  const BacktraceOptions options = options_of(command);
  if (command.path) return format(command, show_path(view, *command.path, options));
  return format(command, report_on(view, options));
}

std::string describe(const InspectCommand& command, const GoState& state) {
  if (command.frame)
    fail(Errc::invalid_argument, "a state of the Go writer has no numbered frames");
  const ShownVariable shown{
      show_go_value(state, command.path.value_or(""), options_of(command).values)};
  if (command.path) return format(command, shown);
  return command.json ? as_json(state) : as_text(state.summary(), shown);
}

}  // namespace

void InspectCommand::run() const {
  const auto describe_input = [&](const auto& input) { return describe(*this, input); };
  print(explaining([&] { return std::visit(describe_input, read_input(file)); }, "cannot inspect ",
                   file.native()));
}

}  // namespace perdure::detail
