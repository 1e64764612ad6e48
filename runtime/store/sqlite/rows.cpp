#include "runtime/store/sqlite/rows.hpp"

#include "runtime/store/sqlite/database.hpp"
#include "schema/base/bytes.hpp"

namespace perdure::detail::sqlite_store {

bool Rows::step() {
  const int status = sqlite3_step(statement_);
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) database_.fail_with(status);
  return false;
}

void Rows::check(int status) {
  if (status != SQLITE_OK) database_.fail_with(status);
}

// SQLite binds a null pointer as NULL, whatever the size.
void Rows::bind(int index, std::string_view text) {
  check(sqlite3_bind_text64(statement_, index, text.empty() ? "" : text.data(), text.size(),
                            SQLITE_STATIC, SQLITE_UTF8));
}

void Rows::bind(int index, std::span<const std::byte> bytes) {
  check(bytes.empty()
            ? sqlite3_bind_zeroblob(statement_, index, 0)
            : sqlite3_bind_blob64(statement_, index, bytes.data(), bytes.size(), SQLITE_STATIC));
}

void Rows::read(int index, Duration& value) {
  value = Duration{sqlite3_column_int64(statement_, index)};
}

void Rows::read(int index, TimePoint& value) {
  value = TimePoint{Duration{sqlite3_column_int64(statement_, index)}};
}

void Rows::read(int index, std::string& text) { text = text_of(bytes_in(index)); }

void Rows::read(int index, std::vector<std::byte>& bytes) {
  const auto found = bytes_in(index);
  bytes.assign(found.begin(), found.end());
}

std::span<const std::byte> Rows::bytes_in(int index) {
  const void* data = sqlite3_column_blob(statement_, index);
  if (data == nullptr && sqlite3_errcode(sqlite3_db_handle(statement_)) == SQLITE_NOMEM) {
    database_.fail_with(SQLITE_NOMEM);
  }
  return {static_cast<const std::byte*>(data),
          static_cast<std::size_t>(sqlite3_column_bytes(statement_, index))};
}

}  // namespace perdure::detail::sqlite_store
