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
  return &entry->second;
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

void EntityReader::find(std::string_view text) {
  auto known = by_text_.find(text);
  if (known == by_text_.end()) {
    known = by_text_.emplace(text, table_->add({.name = std::string{text}})).first;
  }
  last_text_ = known->first;
  last_ = known->second;
}

void EntityReader::find(std::uint64_t bits, const Field& field, const char* fields) {
  EntityTable::Id& id = by_bits_[bits];
  if (id == nullptr) {
    using enum EntityTable::Key::Kind;
    const bool is_negative = field.is_signed() && static_cast<std::int64_t>(bits) < 0;
    id = field.type().kind == FieldType::Kind::enumeration
             ? table_->add({.name = field.text(fields)})
             : table_->add({is_negative ? negative : natural, bits, field.text(fields)});
  }
  last_bits_ = bits;
  last_ = id;
}

}  // namespace perdure::detail
