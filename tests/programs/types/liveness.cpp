#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "types/scenes.hpp"

namespace scenes {
namespace {

struct Row {
  long number = 0;
  const std::string* name = nullptr;
};

/// Leaves pointers to the process heap where the next call will have its variables.
[[gnu::noinline]] void litter() {
  const std::string* leftovers[128];
  for (const std::string*& leftover : leftovers) leftover = foreign;
  keep(leftovers);
}

template <void (*scene)(Yield&)>
void littered(Yield& yield) {
  litter();
  scene(yield);
  yield(1);
}

[[gnu::noinline]] Row wait_for_row(Yield& yield) {
  yield(0);
  return {};
}

[[gnu::noinline]] std::vector<Row> wait_for_rows(Yield& yield) {
  yield(0);
  return std::vector<Row>(2);
}

[[gnu::noinline]] void declared_later(Yield& yield) {
  yield(0);
  Row row;
  keep(row);
}

[[gnu::noinline]] void out_of_scope(Yield& yield) {
  {
    Row row{1, foreign};
    keep(row);
  }
  yield(0);
}

[[gnu::noinline]] void being_initialized(Yield& yield) {
  Row row = wait_for_row(yield);
  keep(row);
}

[[gnu::noinline]] void initialized_from_next_line(Yield& yield) {
  std::vector<Row> rows =  //
      wait_for_rows(yield);
  keep(rows);
}

[[gnu::noinline]] void vacated(Yield& yield) {
  std::vector<Row> rows(3);
  rows.back().name = foreign;
  keep(rows);
  rows.pop_back();
  auto end = rows.end();
  std::optional<Row> optional{{1, foreign}};
  std::variant<long, Row> variant{Row{1, foreign}};
  keep(optional, variant);
  optional.reset();
  variant = 5L;
  keep(rows, end, optional, variant);
  yield(0);
  keep(rows, end, optional, variant);
}

void in_element(Yield& yield) {
  std::vector<Row> rows(5);
  rows[3].name = foreign;
  keep(rows);
  yield(0);
  keep(rows);
}

void in_map(Yield& yield) {
  std::map<std::string, std::unique_ptr<Row>> table;
  table["first"] = std::make_unique<Row>();
  table["second"] = std::make_unique<Row>(Row{2, foreign});
  keep(table);
  yield(0);
  keep(table);
}

void in_capture(Yield& yield) {
  std::function<long()> callback = [row = Row{1, foreign}, padding = std::string{}] {
    return row.number + static_cast<long>(padding.size());
  };
  keep(callback);
  yield(0);
  keep(callback);
}

void in_derived(Yield& yield) {
  struct Labelled : Shape {
    std::string_view label = *foreign;
  };
  std::unique_ptr<Shape> shape = std::make_unique<Labelled>();
  keep(shape);
  yield(0);
  keep(shape);
}

void in_loop_header(Yield& yield) {
  for (Row row{0, foreign}; keep(row), row.number < 2; ++row.number) yield(0);
}

void in_range_loop(Yield& yield) {
  for (const char letter : *foreign) yield(letter);
}

}  // namespace

Scenes liveness_scenes() {
  return {{"declared_later", littered<declared_later>},
          {"out_of_scope", littered<out_of_scope>},
          {"being_initialized", littered<being_initialized>},
          {"initialized_from_next_line", littered<initialized_from_next_line>},
          {"vacated", littered<vacated>},
          {"in_element", in_element},
          {"in_map", in_map},
          {"in_capture", in_capture},
          {"in_derived", in_derived},
          {"in_loop_header", in_loop_header},
          {"in_range_loop", in_range_loop}};
}

}  // namespace scenes
