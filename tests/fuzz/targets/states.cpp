#include <algorithm>
#include <string>

#include "cli/inspect/output.hpp"
#include "schema/base/assert.hpp"
#include "schema/base/printable.hpp"
#include "snapshot/format/lz4_frame.hpp"
#include "snapshot/format/signing.hpp"
#include "snapshot/inspect/go/values.hpp"
#include "tests/fuzz/targets/attempt.hpp"
#include "tests/fuzz/targets/targets.hpp"

namespace perdure::fuzz {
namespace {

using namespace detail::inspect;
using detail::Bytes;

void require_printable(std::string_view output) {
  for (const std::string_view line : split(output, "\n")) {
    PERDURE_ASSERT(detail::printable(line) == line,
                   "this line could steer a terminal: ", detail::printable(line));
  }
}

/// Asks `show` for some of the paths that lead into `value`, which `path` has led to. The input's
/// size chooses them, so that mutations come to try them all.
template <class Show>
void follow_paths(std::string path, const Shown& value, std::size_t choice, const Show& show) {
  if (const auto shown = attempt([&] { return show(path); })) require_printable(as_text(*shown));
  if (value.parts.empty()) return;
  const std::size_t index = choice % value.parts.size();
  switch (value.shape) {
    case Shown::Shape::members:
      path += (path.empty() ? "" : ".") + value.parts[index].name;
      break;
    case Shown::Shape::elements:
      path += '[' + std::to_string(index) + ']';
      break;
    case Shown::Shape::entries:
      path += '[' + value.keys.at(index).text + ']';
      break;
    default:
      if (choice % 2 == 0) path = "(*" + path + ')';
  }
  follow_paths(std::move(path), value.parts[index], choice / 2, show);
}

bool inspect_snapshot(const Snapshot& loaded, std::size_t choice) {
  SnapshotView view{loaded};
  const BacktraceOptions options{.values = {}, .unfold = choice % 2 == 0, .frame = {}};
  const SnapshotReport report = report_on(view, options);
  require_printable(choice % 8 < 2 ? as_json(report) : as_text(report));

  std::vector<const Shown*> variables;
  variables.reserve(report.body.size());
  for (const ShownVariable& variable : report.body) variables.push_back(&variable.value);
  for (const ShownFrame& frame : report.frames) {
    for (const ShownVariable& variable : frame.variables) variables.push_back(&variable.value);
  }
  if (variables.empty()) return true;
  const Shown& chosen = *variables[choice % variables.size()];
  follow_paths(chosen.name, chosen, choice / variables.size(),
               [&](const std::string& path) { return show_path(view, path, options); });
  return true;
}

}  // namespace

bool snapshot(std::string_view input) {
  const Bytes bytes = detail::bytes_of(input);
  const bool is_file = detail::starts_like_lz4_frame(bytes) || detail::starts_like_signed(bytes);
  std::vector<std::byte> file;
  const auto append = [&](Bytes more) { file.insert(file.end(), more.begin(), more.end()); };
  if (is_file) {
    append(bytes);
  } else {
    detail::write_lz4_frame([&](const detail::ByteSink& sink) { sink(bytes); }, append);
  }

  if (is_file) {
    static const SnapshotKeys keys{std::string(32, 'k')};
    PERDURE_ASSERT(!attempt([&] { return Snapshot::from_bytes(file, keys); }),
                   "a key accepts a file that it did not sign");
  }
  const auto loaded = attempt([&] { return Snapshot::from_bytes(file); });
  if (!loaded) return false;
  PERDURE_ASSERT(is_file || loaded->to_bytes() == file, "loading and saving changes the file");
  return attempt([&] { return inspect_snapshot(*loaded, input.size()); }).has_value();
}

bool go_state(std::string_view input) {
  const auto state = attempt([&] {
    detail::ByteBuffer encoded;
    encoded.append(detail::bytes_of(input));
    return GoState{std::move(encoded)};
  });
  if (!state) return false;

  // A state is checked whole, so showing it cannot fail.
  const auto show = [&](const std::string& path) {
    return ShownVariable{show_go_value(*state, path, {})};
  };
  const ShownVariable root = show("");
  require_printable(input.size() % 4 == 0 ? as_json(*state) : as_text(state->summary(), root));
  follow_paths("", root.value, input.size(), show);
  return true;
}

}  // namespace perdure::fuzz
