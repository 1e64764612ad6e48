#include <fmt/format.h>

#include "cli/inspect/output.hpp"
#include "replay/text/text_layout.hpp"
#include "snapshot/inspect/names.hpp"

namespace perdure::detail::inspect {
namespace {

constexpr std::size_t variable_indent = 4;

std::string fact(std::string_view name, std::string_view value) {
  return fmt::format("{:<12}{}\n", name, value);
}

std::string build_fact(const StateSummary& state) {
  return fact("Build",
              fmt::format("{} ({}/{})", tidy(state.build_id), tidy(state.os), tidy(state.arch)));
}

std::string tables_fact(const StateSummary& state) {
  return fact("Tables",
              fmt::format("{}, {}, {}, {}", counted(state.types, "type"),
                          counted(state.functions, "function"), counted(state.strings, "string"),
                          counted(state.regions, "region")));
}

std::string in_blocks(Usage usage) {
  return counted(usage.bytes, "byte") + " in " + counted(usage.blocks, "block");
}

std::string facts(const SnapshotReport& report) {
  const SnapshotInfo& info = report.info;
  const Signature& types = report.signature;
  const std::string limit =
      report.heap_limit == 0 ? "" : ", limited to " + counted(report.heap_limit, "byte");
  return fact("Name", info.name.empty() ? "<none>" : tidy(info.name)) +
         fact("Type", fmt::format("Coroutine<{}, {}, {}>", tidy(types.out), tidy(types.in),
                                  tidy(types.result))) +
         build_fact(report.summary) + fact("Owner", fmt::format("{:#018x}", info.owner.cookie)) +
         fact("Generation", std::to_string(info.owner.generation)) +
         fact("Stack", counted(info.stack_bytes, "byte")) +
         fact("Heap", in_blocks({info.blocks, info.block_bytes}) + limit) +
         fact("Left out", info.blocks_left_out == 0
                              ? "nothing"
                              : in_blocks({info.blocks_left_out, info.bytes_left_out}) +
                                    " that nothing pointed to") +
         tables_fact(report.summary);
}

void append_variable(std::string& out, const ShownVariable& variable, std::size_t indent) {
  out += fmt::format("{:{}}{}: {} = ", "", indent, variable.value.name, variable.value.type);
  append_text(out, variable.value, indent);
  if (variable.may_be_uninitialized) out += "  (may be uninitialized)";
  if (variable.outer_frame) {
    out += fmt::format("  (in frame #{}; an inner one is optimized out)", *variable.outer_frame);
  }
  out += '\n';
}

std::string heading(const ShownFrame& frame) {
  switch (frame.fold) {
    case ShownFrame::Fold::library:
      return "... " + counted(frame.count, "library frame");
    case ShownFrame::Fold::recursion:
      return "... " + counted(frame.count, "more frame") + " of the same recursion";
    case ShownFrame::Fold::limit:
      return "... " + counted(frame.count, "more frame");
    case ShownFrame::Fold::none:
      break;
  }
  std::string text =
      fmt::format("#{} {}", frame.number, frame.function.empty() ? "??" : frame.function);
  if (frame.is_inlined) text += " (inlined)";
  if (!frame.file.empty()) return text + fmt::format(" at {}:{}", frame.file, frame.line);
  return frame.return_address == 0 ? text : text + fmt::format(" at {:#x}", frame.return_address);
}

template <class Key>
std::string table(const UsageTable<Key>& usage, const std::string& key) {
  std::vector<Row> rows;
  const auto add = [&](Usage row, std::string name) {
    rows.push_back({grouped(row.bytes), grouped(row.blocks), std::move(name)});
  };
  for (const auto& [name, row] : usage.rows) add(row, fmt::to_string(name));
  if (usage.other_rows != 0) add(usage.others, "... " + grouped(usage.other_rows) + " more");
  return lay_out({{"     bytes", Align::right}, {"blocks", Align::right}, {key, Align::left}},
                 std::move(rows));
}

}  // namespace

std::string as_text(const SnapshotReport& report) {
  std::string out = facts(report) + "\nBacktrace, innermost first\n" + as_text(report.frames);
  if (!report.has_debug_info) {
    out +=
        "\nThe program had no debug info when it took this snapshot, so there are no source "
        "lines,\n"
        "variables or types. Keep the debug info in it, or in a file that its build id finds.\n";
  }
  if (!report.body.empty()) out += "\nBody\n";
  for (const ShownVariable& variable : report.body) append_variable(out, variable, variable_indent);

  if (!report.externals.empty() || report.other_externals != 0) out += "\nExternals\n";
  for (const auto& [id, data] : report.externals) {
    out += fmt::format("    {:#x}: {}, saved as {}\n", id, data.type, data.text);
  }
  if (report.other_externals != 0) out += "    ... " + grouped(report.other_externals) + " more\n";

  if (report.info.blocks == 0) return out;
  return out + "\nMemory by type\n" + table(report.by_type, "type") + "\nMemory by generation\n" +
         table(report.by_generation, "generation");
}

std::string as_text(const ShownVariable& variable) {
  std::string out;
  append_variable(out, variable, 0);
  return out;
}

std::string as_text(const std::vector<ShownFrame>& frames) {
  std::string out;
  for (const ShownFrame& frame : frames) {
    out += "  " + heading(frame) + '\n';
    for (const ShownVariable& each : frame.variables) append_variable(out, each, variable_indent);
  }
  return out;
}

std::string as_text(const StateSummary& summary, const ShownVariable& root) {
  return fact("Writer", "Go; perdure cannot resume this state") + build_fact(summary) +
         tables_fact(summary) + '\n' + as_text(root);
}

}  // namespace perdure::detail::inspect
