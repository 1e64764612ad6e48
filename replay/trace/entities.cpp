#include "replay/trace/entities.hpp"

#include <algorithm>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

void check_entity_count(std::size_t count) {
  if (count > EntityTable::max_entities) {
    fail(Errc::limit_exceeded, "cannot project the trace: the entity field has more than ",
         EntityTable::max_entities, " values; choose a field with fewer");
  }
}

}  // namespace

std::uint32_t EntityTable::add(Key key) {
  const auto entry = numbers_.try_emplace(std::move(key), numbers_.size()).first;
  check_entity_count(numbers_.size());
  return entry->second;
}

std::uint32_t EntityTable::add_value(replay::Value value) {
  using enum Key::Kind;
  if (!value.type().is_integral()) return add({text, 0, value.text()});
  return add({value.is_negative() ? negative : natural, value.as_uint(), value.text()});
}

std::uint32_t EntityTable::number_of_text(std::string_view text) {
  if (const auto known = other_texts_.find(text); known != other_texts_.end()) return known->second;
  const Key key{.name = std::string{text}};
  const std::uint32_t number = add(key);
  other_texts_.emplace(numbers_.find(key)->first.name, number);
  return number;
}

NumberedEntities EntityTable::number(const std::vector<EntityTable>& tables) {
  struct Sighting {
    const Key* key;
    std::uint32_t* final_number;
  };
  const auto earlier = [](const Sighting& a, const Sighting& b) { return *a.key < *b.key; };

  NumberedEntities numbered;
  numbered.final_numbers.reserve(tables.size());
  std::vector<Sighting> all;
  for (const EntityTable& table : tables) {
    auto& numbers = numbered.final_numbers.emplace_back(table.numbers_.size());
    for (const auto& [key, provisional] : table.numbers_)
      all.push_back({&key, &numbers[provisional]});
    std::inplace_merge(all.begin(), all.end() - std::ssize(numbers), all.end(), earlier);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i == 0 || earlier(all[i - 1], all[i])) numbered.names.push_back(all[i].key->name);
    *all[i].final_number = numbered.names.size() - 1;
  }
  check_entity_count(numbered.names.size());
  return numbered;
}

}  // namespace perdure::detail
