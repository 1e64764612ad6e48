#include "replay/trace/entities.hpp"

#include "schema/text.hpp"

namespace perdure::detail {

EntityTable::Id EntityTable::add(Key key) {
  const auto [entry, added] = numbers_.try_emplace(std::move(key));
  if (added && numbered_) {
    fail(Errc::corrupt, "cannot project the trace: its files changed while they were being read");
  }
  if (numbers_.size() > max_entities) {
    fail(Errc::limit_exceeded, "cannot project the trace: the entity field has more than ",
         max_entities, " values; choose a field with fewer");
  }
  return &*entry;
}

void EntityTable::number() {
  std::uint32_t next = 0;
  for (auto& entry : numbers_) entry.second = next++;
  numbered_ = true;
}

std::vector<std::string> EntityTable::names() const {
  std::vector<std::string> names;
  names.reserve(numbers_.size());
  for (const auto& entry : numbers_) names.push_back(entry.first.name);
  return names;
}

EntityTable::Id EntityReader::look_up(const char* fields) const {
  using enum EntityTable::Key::Kind;
  if (!field_) return table_->add({text, 0, fallback_name_});
  if (field_->is_string()) return table_->add({text, 0, field_->text(fields)});
  const std::uint64_t bits = field_->integer(fields);
  const bool is_negative = field_->is_signed() && static_cast<std::int64_t>(bits) < 0;
  return table_->add({is_negative ? negative : natural, bits, field_->text(fields)});
}

}  // namespace perdure::detail
