#include "snapshot/capture/types/live_memory.hpp"

#include <algorithm>

namespace perdure::detail {
namespace {

/// The file is not the place for the executable's large tables.
constexpr std::size_t max_constant_bytes = 4096;

}  // namespace

const std::byte* LiveMemory::find(Address address, std::uint64_t size) {
  const Range wanted{address, address + size};
  if (Range{image_.stack.begin, image_.root.end}.contains(wanted)) return pointer_to(address);
  if (const auto id = block_at(address)) {
    return image_.blocks[*id].range().contains(wanted) ? pointer_to(address) : nullptr;
  }
  const std::string_view constants = executable_.constants_from(address, max_constant_bytes);
  if (constants.empty() || constants.size() < size) return nullptr;
  note_constant(constants.substr(0, size));
  return pointer_to(address);
}

const Type* LiveMemory::class_of(Address vtable) {
  if (const auto known = notes_.classes.find(vtable); known != notes_.classes.end()) {
    return known->second;
  }
  const Type* type = debug_info_.class_of(vtable);
  if (type != nullptr) notes_.classes.emplace(vtable, type);
  return type;
}

const Code* LiveMemory::code_at(Address address) {
  if (const auto known = notes_.code.find(address); known != notes_.code.end()) {
    return &known->second;
  }
  const Code* code = debug_info_.code_at(address);
  if (code != nullptr) notes_.code.emplace(address, *code);
  return code;
}

void LiveMemory::note_literal(Address address) {
  note_constant(executable_.constant_string(address, max_constant_bytes));
}

void LiveMemory::note_constant(std::string_view bytes) {
  if (bytes.empty()) return;
  std::string_view& noted = notes_.constants[address_of(bytes.data())];
  if (noted.size() < bytes.size()) noted = bytes;
}

void LiveMemory::finish() {
  auto& constants = notes_.constants;
  for (auto piece = constants.begin(); piece != constants.end(); ++piece) {
    auto& [begin, bytes] = *piece;
    for (auto next = std::next(piece);
         next != constants.end() && next->first < begin + bytes.size();
         next = constants.erase(next)) {
      bytes = {bytes.data(), std::max(bytes.size(), next->first - begin + next->second.size())};
    }
  }
}

}  // namespace perdure::detail
