#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

#include "cli/inspect/output.hpp"
#include "schema/base/json_text.hpp"
#include "snapshot/inspect/go/scan.hpp"

namespace perdure::detail::inspect {
namespace {

using Json = nlohmann::ordered_json;

template <class Range, class Convert>
Json array_of(const Range& range, const Convert& convert) {
  Json array = Json::array();
  for (const auto& each : range) array.push_back(convert(each));
  return array;
}

Json start_with(const StateSummary& state, const char* writer) {
  return {{"format_version", json_version},
          {"writer", writer},
          {"build", {{"arch", state.arch}, {"id", state.build_id}, {"os", state.os}}},
          {"counts",
           {{"functions", state.functions},
            {"regions", state.regions},
            {"strings", state.strings},
            {"types", state.types}}}};
}

struct ScalarSetter {
  Json& json;

  void operator()(std::monostate) const {}
  void operator()(const auto& scalar) const { json["value"] = scalar; }
};

Json value_json(const Shown& value) {
  Json json = Json::object();
  if (!value.name.empty()) json["name"] = value.name;
  if (!value.type.empty()) json["type"] = value.type;
  if (!value.text.empty()) json["text"] = value.text;
  std::visit(ScalarSetter{json}, value.value);
  if (value.size) json["size"] = *value.size;
  if (value.is_cut) json["cut"] = true;
  switch (value.shape) {
    case Shown::Shape::leaf:
      break;
    case Shown::Shape::holder:
      if (!value.parts.empty()) json["holds"] = value_json(value.parts.front());
      break;
    case Shown::Shape::members:
      json["members"] = array_of(value.parts, value_json);
      break;
    case Shown::Shape::elements:
      json["elements"] = array_of(value.parts, value_json);
      break;
    case Shown::Shape::entries:
      json["entries"] = array_of(value.parts, [&](const Shown& part) {
        Json entry{{"key", nullptr}, {"mapped", nullptr}};
        entry["key"] = value_json(value.keys[static_cast<std::size_t>(&part - value.parts.data())]);
        entry["mapped"] = value_json(part);
        return entry;
      });
  }
  return json;
}

Json variable_json(const ShownVariable& variable) {
  Json json = value_json(variable.value);
  if (variable.is_parameter) json["parameter"] = true;
  if (variable.may_be_uninitialized) json["may_be_uninitialized"] = true;
  if (variable.outer_frame) json["outer_frame"] = *variable.outer_frame;
  return json;
}

Json frame_json(const ShownFrame& frame) {
  Json json{{"number", frame.number}};
  if (frame.fold != ShownFrame::Fold::none) {
    constexpr std::array reasons{"", "library", "recursion", "limit"};
    json["folded"] = reasons.at(static_cast<std::size_t>(frame.fold));
    json["count"] = frame.count;
    return json;
  }
  if (!frame.function.empty()) json["function"] = frame.function;
  if (!frame.file.empty()) json["file"] = frame.file;
  if (frame.line != 0) json["line"] = frame.line;
  if (frame.return_address != 0)
    json["return_address"] = fmt::format("{:#x}", frame.return_address);
  json["inlined"] = frame.is_inlined;
  json["variables"] = array_of(frame.variables, variable_json);
  return json;
}

Json usage_json(Usage usage, Json json = Json::object()) {
  json["blocks"] = usage.blocks;
  json["bytes"] = usage.bytes;
  return json;
}

template <class Key>
Json table_json(const UsageTable<Key>& table, const char* key) {
  Json rows = array_of(table.rows, [&](const auto& row) {
    return usage_json(row.second, {{key, row.first}});
  });
  if (table.other_rows != 0)
    rows.push_back(usage_json(table.others, {{"others", table.other_rows}}));
  return rows;
}

Json memory_json(const SnapshotReport& report) {
  const SnapshotInfo& info = report.info;
  return {{"stack_bytes", info.stack_bytes},
          {"heap_limit_bytes", report.heap_limit},
          {"heap", usage_json({info.blocks, info.block_bytes})},
          {"left_out", usage_json({info.blocks_left_out, info.bytes_left_out})},
          {"by_type", table_json(report.by_type, "type")},
          {"by_generation", table_json(report.by_generation, "generation")}};
}

std::uint32_t id_of(const GoType* type) { return type == nullptr ? 0 : type->id; }

Json go_field_json(const GoField& field) {
  Json json{{"name", field.name}, {"offset", field.offset}, {"type", field.type->id}};
  if (!field.package.empty()) json["package"] = field.package;
  if (!field.tag.empty()) json["tag"] = field.tag;
  if (field.is_embedded) json["anonymous"] = true;
  return json;
}

Json go_type_json(const GoType& type) {
  Json json{{"id", type.id},
            {"kind", name_of(type.kind)},
            {"name", type.name},
            {"package", type.package}};
  if (type.memory_offset != 0) json["memory_offset"] = std::to_string(type.memory_offset);
  if (type.is_opaque) {
    json["opaque"] = true;
    return json;
  }
  if (type.element != nullptr) json["elem"] = type.element->id;
  if (type.key != nullptr) json["key"] = type.key->id;
  if (type.kind == GoKind::array) json["length"] = type.length;
  if (type.kind == GoKind::channel) json["chan_dir"] = type.direction;
  if (type.kind == GoKind::structure) json["fields"] = array_of(type.fields, go_field_json);
  if (type.kind == GoKind::function) {
    json["params"] = array_of(type.parameters, id_of);
    json["results"] = array_of(type.results, id_of);
    json["variadic"] = type.is_variadic;
  }
  return json;
}

Json go_function_json(const GoFunction& function) {
  return {{"id", function.id},
          {"name", function.name},
          {"type", function.type->id},
          {"closure", id_of(function.closure)}};
}

Json go_region_json(const GoRegion& region, Json json) {
  json["type"] = region.value.type->spelling;
  json["size"] = region.data.size();
  if (region.value.type->is_byte_array()) {
    json["hex"] = to_hex(region.data);
  } else {
    json["scan"] = scan(region.value);
  }
  return json;
}

}  // namespace

std::string as_json(const SnapshotReport& report) {
  const Signature& types = report.signature;
  Json json = start_with(report.summary, "perdure");
  json["name"] = report.info.name;
  json["signature"] = {{"out", types.out}, {"in", types.in}, {"result", types.result}};
  json["owner"] = fmt::format("{:#018x}", report.info.owner.cookie);
  json["generation"] = report.info.owner.generation;
  json["debug_info"] = report.has_debug_info;
  json["frames"] = array_of(report.frames, frame_json);
  json["body"] = array_of(report.body, variable_json);
  json["externals"] = array_of(report.externals, [](const ShownExternal& external) {
    Json entry{{"id", fmt::format("{:#x}", external.id)}};
    entry.update(value_json(external.data));
    return entry;
  });
  if (report.other_externals != 0)
    json["externals"].push_back({{"others", report.other_externals}});
  json["memory"] = memory_json(report);
  return ascii_json(json, 2) + '\n';
}

std::string as_json(const ShownVariable& variable) {
  Json json{{"format_version", json_version}};
  json.update(variable_json(variable));
  return ascii_json(json, 2) + '\n';
}

std::string as_json(const std::vector<ShownFrame>& frames) {
  return ascii_json(array_of(frames, frame_json), 2) + '\n';
}

std::string as_json(const GoState& state) {
  Json json = start_with(state.summary(), "go");
  json["root_type"] = state.root().value.type->spelling;
  json["type_names"] = array_of(state.types(), [](const GoType& type) { return type.spelling; });
  json["strings"] = state.strings();
  json["types"] = array_of(state.types(), go_type_json);
  json["functions"] = array_of(state.functions(), go_function_json);
  json["root"] = go_region_json(state.root(), Json::object());
  json["regions"] = array_of(state.regions(), [&](const GoRegion& region) {
    return go_region_json(region, {{"id", &region - state.regions().data() + 1}});
  });
  return ascii_json(json, 2) + '\n';
}

}  // namespace perdure::detail::inspect
