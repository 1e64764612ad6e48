#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "snapshot/model/values/description.hpp"

namespace coroutine::v1 {
class State;
}
namespace perdure::v1 {
class TypeInfo;
}

namespace perdure::detail {

constexpr std::uint32_t type_info_version = 1;

/// The most levels of members within members that a type may have.
constexpr std::size_t max_saved_type_depth = 512;

/// The types and the description that a snapshot file holds.
class TypeTables {
 public:
  /// Copies what it needs, and ignores the regions. Throws `Errc::corrupt` if the tables contradict
  /// themselves, so that the readers of values can rely on every type, and `Errc::unsupported` if
  /// they are of a later version.
  TypeTables(const coroutine::v1::State& state, const v1::TypeInfo& info);
  TypeTables(TypeTables&&) = default;
  TypeTables& operator=(TypeTables&&) = default;

  /// The type with id n is element n - 1.
  [[nodiscard]] const std::vector<Type>& types() const { return types_; }
  /// Throws `Errc::corrupt` if there is no such type.
  [[nodiscard]] const Type& type(std::uint32_t id) const;

  [[nodiscard]] const TypedDescription& description() const { return description_; }
  [[nodiscard]] bool has_debug_info() const { return has_debug_info_; }

  // These answer for a `Memory` over the file.
  [[nodiscard]] const std::byte* find_constant(Address address, std::uint64_t size) const;
  [[nodiscard]] const Type* class_of(Address vtable) const;
  [[nodiscard]] const Code* code_at(Address address) const;

 private:
  class Loader;

  std::vector<std::string> strings_;
  std::vector<std::string> constants_;
  std::vector<Type> types_;
  TypedDescription description_;
  bool has_debug_info_ = false;
};

}  // namespace perdure::detail
