// bench-tasks [--large] [yield] [sqlite] [postgres] [arguments] [recovery] [parked]

#include "bench/tasks/rows.hpp"

int main(int argc, char** argv) {
  using namespace perdure::bench;
  if (argc == 4 && argv[1] == recover_flag) {
    run_until_killed(argv[2], std::stoi(argv[3]));
    return 1;
  }
  Table table{argc, argv};
  if (table.wants("yield")) measure_yields(table);
  if (table.wants_sized("sqlite")) measure_steps(table, Ground::Kind::sqlite);
  if (table.wants_sized("postgres")) measure_steps(table, Ground::Kind::postgres);
  if (table.wants("arguments")) measure_arguments(table);
  if (table.wants_sized("recovery")) measure_recovery(table);
  if (table.wants("parked")) measure_parking(table);
}
