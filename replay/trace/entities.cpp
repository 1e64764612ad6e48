#include "replay/trace/entities.hpp"

#include "schema/text.hpp"

namespace perdure::detail {

EntityTable::Id EntityTable::add(Key key) {
  const auto entry = numbers_.try_emplace(std::move(key), numbers_.size()).first;
  if (numbers_.size() > max_entities) {
    fail(Errc::limit_exceeded, "cannot project the trace: the entity field has more than ",
         max_entities, " values; choose a field with fewer");
  }
  return &*entry;
}

EntityTable::Id EntityTable::add(const replay::Value& value) {
  using enum Key::Kind;
  if (!value.type().is_integral()) return add(Key{text, 0, value.text()});
  return add(Key{value.is_negative() ? negative : natural, value.as_uint(), value.text()});
}

std::vector<std::uint32_t> EntityTable::final_numbers() const {
  std::vector<std::uint32_t> numbers(numbers_.size());
  std::uint32_t next = 0;
  for (const auto& entry : numbers_) numbers[entry.second] = next++;
  return numbers;
}

std::vector<std::string> EntityTable::names() const {
  std::vector<std::string> names;
  names.reserve(numbers_.size());
  for (const auto& entry : numbers_) names.push_back(entry.first.name);
  return names;
}

}  // namespace perdure::detail
