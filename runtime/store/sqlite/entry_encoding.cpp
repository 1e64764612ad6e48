#include "runtime/store/sqlite/entry_encoding.hpp"

#include "schema/base/text.hpp"
#include "snapshot/format/wire.hpp"

namespace perdure::detail::sqlite_store {

namespace {

void append_counted(std::string& out, std::string_view bytes) {
  append_varint(out, bytes.size());
  out += bytes;
}

std::uint64_t take_number(std::string_view& bytes) {
  Bytes rest = std::as_bytes(std::span{bytes});
  const std::uint64_t number = take_varint(rest);
  bytes = text_of(rest);
  return number;
}

std::string_view take_counted(std::string_view& bytes) {
  const std::uint64_t size = take_number(bytes);
  if (size > bytes.size()) fail(Errc::corrupt, "a field is cut short");
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

}  // namespace

void encode_entry(std::string& out, const Entry& entry) {
  append_varint(out, static_cast<std::uint64_t>(entry.kind));
  append_varint(out, entry.sequence);
  append_varint(out, static_cast<std::uint64_t>(entry.at.time_since_epoch().count()));
  append_counted(out, entry.name);
  append_counted(out, entry.payload);
}

Entry take_entry(std::string_view& bytes, std::uint64_t position) {
  return {.position = position,
          .kind = static_cast<EntryKind>(take_number(bytes)),
          .sequence = take_number(bytes),
          .at = TimePoint{Duration{static_cast<std::int64_t>(take_number(bytes))}},
          .name = std::string{take_counted(bytes)},
          .payload = std::string{take_counted(bytes)}};
}

void encode_record(std::string& out, const LogRecord& record) {
  append_varint(out, static_cast<std::uint64_t>(record.task));
  append_varint(out, record.position);
  append_varint(out, record.length);
  append_counted(out, record.entries);
}

LogRecord take_record(std::string_view& bytes) {
  return {.task = static_cast<TaskKey>(take_number(bytes)),
          .position = take_number(bytes),
          .length = take_number(bytes),
          .entries = take_counted(bytes)};
}

}  // namespace perdure::detail::sqlite_store
