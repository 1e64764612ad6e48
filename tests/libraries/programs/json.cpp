// nlohmann/json.

#include <nlohmann/json.hpp>

#include "program.hpp"

namespace suite {
namespace {

using nlohmann::json;

PROGRAM(json_invoice, hazard_free) {
  json invoice = json::parse(R"({"lines": [{"cents": 120}, {"cents": 75}, {"cents": 5}]})");
  int total = 0;
  for (json& line : invoice["lines"]) {
    total += line["cents"].get<int>();
    line["running"] = total / 100.0;
    yield();
  }
  return invoice.dump();
}

PROGRAM(json_lines_with_errors, hazard_free) {
  std::istringstream input{"[1, 2]\n{oops\n[3.5]\n"};
  std::string report;
  for (std::string line; std::getline(input, line);) {
    try {
      report += json::parse(line).back().dump();
    } catch (const json::parse_error& error) {
      report += std::to_string(error.id);
    }
    yield();
  }
  return report;
}

json totals = {{"orders", 0}};

PROGRAM(json_global_document, outside_state) {
  for (int round = 0; round < rounds; ++round) {
    totals["orders"] = totals["orders"].get<int>() + 4;
    yield();
  }
  return totals.dump();
}

}  // namespace
}  // namespace suite
