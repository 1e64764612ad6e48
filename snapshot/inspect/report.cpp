#include "snapshot/inspect/report.hpp"

#include <algorithm>
#include <map>

#include "snapshot/inspect/names.hpp"

namespace perdure::detail::inspect {
namespace {

template <class Key>
UsageTable<Key> first_of(std::vector<std::pair<Key, Usage>> rows, std::uint64_t most) {
  UsageTable<Key> table;
  for (; rows.size() > most; rows.pop_back()) {
    ++table.other_rows;
    table.others += rows.back().second;
  }
  table.rows = std::move(rows);
  return table;
}

std::string name_of_region(const TypeTables& types, std::uint32_t region_type) {
  const Type& type = types.type(region_type / 2);
  std::string name = tidy(type.qualified_name());
  if (region_type % 2 == 0) return name;
  return name == "byte" ? "<untyped>" : name + "[]";
}

void add_memory(const SnapshotView& view, std::uint64_t most, SnapshotReport& report) {
  std::map<std::uint32_t, Usage> by_id;
  std::map<std::uint64_t, Usage> by_generation;
  for (SavedBlocks blocks = view.state().blocks(); const auto block = blocks.next();) {
    const Usage usage{1, block->region.data.size()};
    by_id[block->region.type] += usage;
    by_generation[block->origin.generation] += usage;
  }
  // Each source file has its own description of a type.
  std::map<std::string, Usage> by_name;
  for (const auto& [id, usage] : by_id) by_name[name_of_region(view.types(), id)] += usage;

  std::vector<std::pair<std::string, Usage>> types{by_name.begin(), by_name.end()};
  std::ranges::stable_sort(types, std::greater{}, [](const auto& row) { return row.second.bytes; });
  report.by_type = first_of(std::move(types), most);
  report.by_generation =
      first_of<std::uint64_t>({by_generation.rbegin(), by_generation.rend()}, most);
}

void add_externals(const Description& saved, const ValueLimits& limits, SnapshotReport& report) {
  for (const SavedExternal& external : saved.externals) {
    if (report.externals.size() == limits.elements) break;
    report.externals.push_back({external.id, string_leaf(external.data, limits.characters)});
    report.externals.back().data.type = demangled(external.type);
  }
  report.other_externals = saved.externals.size() - report.externals.size();
}

}  // namespace

SnapshotReport report_on(SnapshotView& view, const BacktraceOptions& options) {
  const Description& saved = view.state().description();
  SnapshotReport report;
  report.summary = view.summary();
  report.info = view.state().info();
  report.signature = saved.signature;
  report.heap_limit = saved.heap_limit;
  report.has_debug_info = view.types().has_debug_info();
  report.frames = backtrace(view, options);
  report.body = show_body(view, options.values);
  add_externals(saved, options.values, report);
  add_memory(view, options.values.elements, report);
  return report;
}

}  // namespace perdure::detail::inspect
