// SQLite.

#include <sqlite3.h>

#include "program.hpp"

namespace suite {
namespace {

sqlite3_int64 add_sale(sqlite3* database, int cents) {
  const std::string change = "CREATE TABLE IF NOT EXISTS sales(cents); INSERT INTO sales VALUES (" +
                             std::to_string(cents) + ")";
  sqlite3_exec(database, "PRAGMA synchronous = OFF", nullptr, nullptr, nullptr);
  sqlite3_exec(database, change.c_str(), nullptr, nullptr, nullptr);
  sqlite3_stmt* query = nullptr;
  sqlite3_prepare_v2(database, "SELECT sum(cents) FROM sales", -1, &query, nullptr);
  sqlite3_step(query);
  const sqlite3_int64 total = sqlite3_column_int64(query, 0);
  sqlite3_finalize(query);
  return total;
}

PROGRAM(sqlite_lasting_connection, outside_state) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  sqlite3_int64 total = 0;
  for (int round = 0; round < rounds; ++round) {
    total = add_sale(database, 100 + round);
    yield();
  }
  sqlite3_close(database);
  return text(total);
}

sqlite3_int64 record_sale(const char* file, int cents) {
  sqlite3* database = nullptr;
  sqlite3_open(file, &database);
  const sqlite3_int64 total = add_sale(database, cents);
  sqlite3_close(database);
  return total;
}

PROGRAM(sqlite_connection_for_each_round, hazard_free) {
  sqlite3_int64 total = 0;
  for (int round = 0; round < rounds; ++round) {
    total = record_sale("sales.db", 100 + round);
    yield();
  }
  return text(total);
}

sqlite3* shop_database = nullptr;

PROGRAM(sqlite_global_connection, outside_state, [] { sqlite3_open(":memory:", &shop_database); }) {
  sqlite3_int64 total = 0;
  for (int round = 0; round < rounds; ++round) {
    total = add_sale(shop_database, 100 + round);
    yield();
  }
  return text(total);
}

// The connection that `main` keeps open holds the database, and no global leads to it.
void open_shared_memory() {
  sqlite3* keeper = nullptr;
  sqlite3_config(SQLITE_CONFIG_URI, 1);
  sqlite3_open("file:shop?mode=memory&cache=shared", &keeper);
}

PROGRAM(sqlite_shared_memory, outside_state, open_shared_memory) {
  sqlite3_int64 total = 0;
  for (int round = 0; round < rounds; ++round) {
    total = record_sale("file:shop?mode=memory&cache=shared", 100 + round);
    yield();
  }
  return text(total);
}

PROGRAM(sqlite_heap_limit, outside_state) {
  sqlite3_soft_heap_limit64(8'000'000);
  yield();
  return text(sqlite3_soft_heap_limit64(-1));
}

}  // namespace
}  // namespace suite
