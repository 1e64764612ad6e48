#include "snapshot/program/debug/lifetime.hpp"

#include <dwarf.h>

#include <algorithm>

namespace perdure::detail::debug {
namespace {

/// A unit may name one file by several paths.
bool is_same_file(Position a, Position b) {
  const auto name = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  return name(a.file) == name(b.file);
}

Position position_of(Dwarf_Line* row) {
  const char* file = dwarf_linesrc(row, nullptr, nullptr);
  int line = 0;
  int column = 0;
  dwarf_lineno(row, &line);
  dwarf_linecol(row, &column);
  return {file == nullptr ? "" : file, static_cast<std::uint64_t>(line),
          static_cast<std::uint64_t>(column)};
}

bool is_range_loop(const Die& block) {
  return std::ranges::any_of(block.children(),
                             [](const Die& child) { return child.name() == "__for_range"; });
}

}  // namespace

Position declaration_position(const Die& variable) {
  return {variable.file(DW_AT_decl_file), variable.number(DW_AT_decl_line).value_or(0),
          variable.number(DW_AT_decl_column).value_or(0)};
}

Position call_position(const Die& inlined) {
  return {inlined.file(DW_AT_call_file), inlined.number(DW_AT_call_line).value_or(0),
          inlined.number(DW_AT_call_column).value_or(0)};
}

Position code_position(const Die& unit, Address pc) {
  return position_of(dwarf_getsrc_die(unit.raw(), pc));
}

Lifetimes::Stage Lifetimes::stage_of(Position declared, const Die& block, bool is_innermost) {
  if (declared.line == 0 || call_.line == 0 || !is_same_file(declared, call_)) {
    return is_innermost ? Stage::maybe_initializing : Stage::alive;
  }
  const bool is_same_line = declared.line == call_.line;
  if (declared.line > call_.line ||
      (is_same_line && call_.column != 0 && declared.column > call_.column)) {
    return Stage::undeclared;
  }
  // An initializer has no blocks in it.
  if (!is_innermost) return Stage::alive;
  const bool is_finished =
      is_same_line ? has_finished_on_same_line(declared, block) : has_finished_line(declared);
  return is_finished ? Stage::alive : Stage::maybe_initializing;
}

// If the call began an initializer that is on a later line than its variable, the lines before it
// would have only the mark of the statement's start, and the store of the result after the call.
bool Lifetimes::has_finished_line(Position declared) {
  return std::ranges::any_of(marks(), [&](const Mark& mark) {
    const Position& at = mark.position;
    if (at.line != declared.line) return at.line > declared.line && at.line < call_.line;
    return mark.address <= pc_ && at.column >= declared.column;
  });
}

// Either code at the variable's own name has run. Or, where no code has that column or it is not
// known, the line starts with a statement that has begun to run and has its own block, as `for`
// does.
bool Lifetimes::has_finished_on_same_line(Position declared, const Die& block) {
  std::uint64_t column = declared.column;
  if (column == 0 ? block.tag() == DW_TAG_lexical_block : is_range_loop(block)) {
    column = call_.column;
    for (const Mark& mark : marks()) {
      if (mark.position.line == call_.line && mark.position.column != 0) {
        column = std::min(column, mark.position.column);
      }
    }
  }
  return column != 0 && column < call_.column &&
         std::ranges::any_of(marks(), [&](const Mark& mark) {
           return mark.address <= pc_ && mark.position.line == call_.line &&
                  mark.position.column == column;
         });
}

const std::vector<Lifetimes::Mark>& Lifetimes::marks() {
  if (marks_) return *marks_;
  std::vector<Mark>& found = marks_.emplace();
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(function_.unit().raw(), &rows, &count) != 0) return found;
  const auto address_of_row = [&](std::size_t index) {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
  };
  for (const Range range : function_.ranges()) {
    std::size_t first = 0;
    for (std::size_t last = count; first < last;) {
      const std::size_t middle = first + (last - first) / 2;
      address_of_row(middle) < range.begin ? first = middle + 1 : last = middle;
    }
    for (std::size_t i = first; i < count && address_of_row(i) < range.end; ++i) {
      found.push_back({address_of_row(i), position_of(dwarf_onesrcline(rows, i))});
    }
  }
  mark_inlined_calls(function_, found);
  std::erase_if(found, [&](const Mark& mark) { return !is_same_file(mark.position, call_); });
  return found;
}

// The rows of an inlined constructor are all in its own source.
void Lifetimes::mark_inlined_calls(const Die& scope, std::vector<Mark>& marks) const {
  for (const Die& child : scope.children()) {
    if (child.tag() == DW_TAG_lexical_block) mark_inlined_calls(child, marks);
    if (child.tag() != DW_TAG_inlined_subroutine) continue;
    for (const Range range : child.ranges()) marks.push_back({range.begin, call_position(child)});
  }
}

}  // namespace perdure::detail::debug
