#pragma once

#include <cstdint>
#include <memory>

#include "snapshot/model/values/description.hpp"
#include "snapshot/program/debug/call_plan.hpp"
#include "snapshot/program/elf/module.hpp"

namespace perdure::detail::debug {

/// What the executable's debug info says about addresses in it. Each answer is read once,
/// and lasts as long as this does. Any thread may ask, on the process heap.
class DebugInfo {
 public:
  explicit DebugInfo(const Module& executable);
  ~DebugInfo();

  [[nodiscard]] bool is_present() const;
  /// As in `DwarfIndex`.
  [[nodiscard]] const std::string& missing_split_file() const;

  /// Empty outside the executable, and where it has neither debug info nor a symbol.
  const CallPlan& call_plan(Address return_address);
  /// Of the functions inlined at a call, the innermost that is neither perdure's nor the standard
  /// library's, if there is one.
  SourcePlace place_of_call(Address return_address);

  /// As in `Memory`.
  const Type* class_of(Address vtable);
  const Code* code_at(Address address);

  /// What the first parameter of the function at `address` points to. Null if that is not known.
  const Type* type_of_pointee(Address function);

  /// The definition, from any unit, of a class that its user's unit only declares. Null if none.
  const Type* definition_of(const Type& declared);

  /// The type of the `thread_local` at `offset` in the executable's block of them, if the unit of
  /// the call that returns to `return_address` defines it. Otherwise null.
  const Type* type_of_thread_variable(std::uint64_t offset, Address return_address);

  /// How many answers were not known yet.
  [[nodiscard]] std::uint64_t read_count() const;

 private:
  struct Reader;

  const Module& executable_;
  std::unique_ptr<Reader> reader_;
};

}  // namespace perdure::detail::debug
