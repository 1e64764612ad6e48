#include "snapshot/inspect/shown.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "schema/base/printable.hpp"

namespace perdure::detail::inspect {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::uint64_t max_nesting = 500;

std::string ellipsis(const Shown& group) {
  if (!group.size || *group.size <= group.parts.size()) return "...";
  if (group.parts.empty()) return fmt::format("... {} in all", *group.size);
  return fmt::format("... {} more", *group.size - group.parts.size());
}

std::string lead(const Shown& value) { return value.text.empty() ? "" : value.text + ' '; }

/// Appends `value` on one line, but gives up once `out` is longer than `most`.
void append_line(std::string& out, const Shown& value, std::size_t most);

void append_label(std::string& out, const Shown& group, std::size_t index, std::size_t most) {
  if (group.shape == Shown::Shape::members) out += group.parts[index].name + " = ";
  if (group.shape == Shown::Shape::entries) {
    out += '[';
    append_line(out, group.keys[index], most);
    out += "] = ";
  }
}

void append_line(std::string& out, const Shown& value, std::size_t most) {
  if (out.size() > most) return;
  if (value.shape == Shown::Shape::leaf) {
    out += value.text;
    return;
  }
  const bool has_braces = value.shape != Shown::Shape::holder;
  out += lead(value) + (has_braces ? "{" : "");
  for (std::size_t i = 0; i < value.parts.size() && out.size() <= most; ++i) {
    if (i != 0) out += ", ";
    append_label(out, value, i, most);
    append_line(out, value.parts[i], most);
  }
  if (value.is_cut) out += (value.parts.empty() ? "" : ", ") + ellipsis(value);
  if (has_braces) out += '}';
}

std::size_t column_of(const std::string& out) { return out.size() - (out.rfind('\n') + 1); }

void start_line(std::string& out, std::size_t indent) { out.append("\n").append(indent, ' '); }

/// Short elements share lines. Anything else starts its own.
void append_parts(std::string& out, const Shown& group, std::size_t indent) {
  const bool fills_lines =
      group.shape == Shown::Shape::elements &&
      std::ranges::all_of(group.parts, [](auto& part) { return part.shape == Shown::Shape::leaf; });
  for (std::size_t i = 0; i < group.parts.size(); ++i) {
    if (i != 0 && fills_lines && column_of(out) + group.parts[i].text.size() + 2 <= line_width) {
      out += ' ';
    } else {
      start_line(out, indent);
    }
    append_label(out, group, i, std::string::npos);
    append_text(out, group.parts[i], indent);
    if (i + 1 < group.parts.size() || group.is_cut) out += ',';
  }
  if (!group.is_cut) return;
  start_line(out, indent);
  out += ellipsis(group);
}

}  // namespace

Shown leaf(std::string text, Shown::Scalar value) {
  return {.text = std::move(text), .value = std::move(value)};
}

std::string in_quotes(std::string_view text, char mark) {
  std::string escaped{mark};
  for (const char c : text) {
    if (const auto known = std::string_view{"\n\r\t\\"}.find(c); known != std::string_view::npos) {
      escaped += {'\\', "nrt\\"[known]};
    } else if (c == mark) {
      escaped += {'\\', mark};
    } else {
      escaped += c;
    }
  }
  return printable(escaped + mark);
}

Shown string_leaf(std::string_view text, std::uint64_t most) {
  std::size_t length = std::min<std::uint64_t>(text.size(), most);
  const auto splits_character = [&] {
    return length < text.size() && (text[length] & 0xC0) == 0x80;
  };
  for (int step = 0; step < 3 && length > 0 && splits_character(); ++step) --length;
  // The unused end of a buffer is not worth four characters a byte.
  if (length < text.size()) length = text.substr(0, length).find_last_not_of('\0') + 1;

  Shown shown = leaf(in_quotes(text.substr(0, length)), std::string{text.substr(0, length)});
  shown.size = text.size();
  shown.is_cut = length < text.size();
  if (shown.is_cut) shown.text += fmt::format("... {} more", text.size() - length);
  return shown;
}

void append_text(std::string& out, const Shown& value, std::size_t indent) {
  if (value.parts.empty()) return append_line(out, value, std::string::npos);

  const std::size_t start = out.size();
  const std::size_t most = start - column_of(out) + line_width;
  append_line(out, value, most);
  if (out.size() <= most) return;
  out.resize(start);

  out += lead(value);
  if (value.shape == Shown::Shape::holder) return append_text(out, value.parts.front(), indent);
  out += '{';
  append_parts(out, value, indent + 2);
  start_line(out, indent);
  out += '}';
}

TreeBuilder::TreeBuilder(const ValueLimits& limits) : limits_(limits) {
  const ValueLimits usual;
  const auto in_range = [](std::uint64_t value, std::uint64_t least) {
    return std::clamp<std::uint64_t>(value, least, std::uint64_t{1} << 30);
  };
  values_left_ =
      4 * in_range(limits.elements, usual.elements) * in_range(limits.depth, usual.depth);
}

bool TreeBuilder::enter() {
  if (values_left_ == 0 || nesting_ == max_nesting) return false;
  --values_left_;
  ++nesting_;
  return true;
}

}  // namespace perdure::detail::inspect
