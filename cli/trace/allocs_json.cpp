#include "cli/trace/allocs.hpp"
#include "cli/trace/output.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

void put_usage(TraceJson& json, const MemoryUse& usage) {
  json["live_bytes"] = usage.live_bytes;
  json["live_blocks"] = usage.live_blocks;
  json["peak_bytes"] = usage.peak_bytes;
  json["peak_ns"] = usage.peak_ns;
  json["allocations"] = usage.allocations;
}

void put_process(TraceJson& json, const AllocsView& view, const replay::Trace& trace) {
  json["trace"] = trace.index;
  json["pid"] = view.survey.processes[trace.index].pid;
}

void put_owner(TraceJson& json, const AllocsView& view, std::uint64_t cookie) {
  json["owner_cookie"] = concat(Hex{cookie});
  json["owner_name"] = view.owner_name(cookie);
}

TraceJson site_json(const AllocsView& view, const CallSite& site) {
  TraceJson json;
  if (site.address == 0) return json;
  const SourceLine source = view.source_of(site);
  json["address"] = address_text(site);
  json["build_id"] = site.build_id;
  if (!source.function.empty()) json["function"] = source.function;
  if (source.line != 0) {
    json["file"] = source.file;
    json["line"] = source.line;
  }
  return json;
}

TraceJson& add_row(TraceJson& rows, const AllocatorId& allocator) {
  TraceJson& row = rows.emplace_back();
  row["allocator"] = allocator_name(allocator);
  return row;
}

TraceJson findings_json(const AllocsView& view) {
  auto rows = TraceJson::array();
  for (const FindingKind& kind : finding_kinds()) {
    for (const auto& finding : view.top_of(findings_of(view.report, kind.fault))) {
      TraceJson& row = add_row(rows, finding.allocator);
      row["kind"] = kind.key;
      row["blocks"] = finding.count.blocks;
      row["bytes"] = finding.count.bytes;
      row["allocated_at"] = site_json(view, finding.allocated_at);
      row["freed_at"] = site_json(view, finding.freed_at);
      TraceJson& first = row["first"];
      first["timestamp_ns"] = finding.count.unix_ns;
      first["address"] = concat(Hex{finding.count.address});
      put_owner(first, view, finding.count.owner_cookie);
    }
  }
  return rows;
}

}  // namespace

std::string allocs_json(const AllocsView& view) {
  const AllocationsReport& report = view.report;
  TraceJson json{{"format_version", json_version}, {"spans", report.spans}};
  json.update(flaws_json(view.traces, report.flaws));
  for (const char* key : {"allocators", "owners", "sites"}) json[key] = TraceJson::array();

  for (const auto* each : view.largest(report.allocators)) {
    const auto& [trace, allocator, usage] = *each;
    TraceJson& row = add_row(json["allocators"], allocator);
    put_process(row, view, *trace);
    put_usage(row, usage);
  }
  for (const auto* each : view.largest(report.owners)) {
    const auto& [trace, allocator, cookie, total, generations] = *each;
    TraceJson& row = add_row(json["owners"], allocator);
    put_process(row, view, *trace);
    put_owner(row, view, cookie);
    put_usage(row, total);
    for (const auto& [generation, usage] : generations) {
      TraceJson& part = row["generations"].emplace_back();
      part["generation"] = generation;
      put_usage(part, usage);
    }
  }
  for (const auto* each : view.largest(report.sites)) {
    const auto& [allocator, site, usage] = *each;
    TraceJson& row = add_row(json["sites"], allocator);
    row["site"] = site_json(view, site);
    put_usage(row, usage);
  }
  json["findings"] = findings_json(view);
  return ascii_json(json, 2) + '\n';
}

}  // namespace perdure::detail
