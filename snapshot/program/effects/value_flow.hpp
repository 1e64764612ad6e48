#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "snapshot/program/code/exception_table.hpp"
#include "snapshot/program/effects/callees.hpp"
#include "snapshot/program/effects/origin.hpp"

namespace perdure::detail {

/// Follows values through each function's registers and frame, to learn what it does with its
/// arguments and with the variables that it names. Not thread-safe.
class Summaries {
 public:
  Summaries(const Module& executable, const Symbols& symbols, Callees& callees)
      : executable_(executable), symbols_(symbols), callees_(callees) {}

  /// It lasts as long as this does.
  const Summary& of(Address entry);

 private:
  class ValueFlow;

  /// A function, or its cold part.
  struct Part {
    ExceptionTable table;
    std::vector<Operation> operations;
    /// Where its switches may go.
    std::vector<Address> cases;
    /// Where paths may meet, in order.
    std::vector<Address> joins;
  };

  /// Adds the functions that it calls and that have no summary yet, which mostly saves a pass over
  /// it. Returns whether there were any.
  bool add_callees(Address function, const std::set<Address>& under_way,
                   std::vector<Address>& pending);
  /// Null without unwind information.
  const Part* part_at(Address pc);

  const Module& executable_;
  const Symbols& symbols_;
  Callees& callees_;
  std::unordered_map<Address, Summary> done_;
  /// By the address where each ends. They are kept for one call of `of`.
  std::map<Address, Part> parts_;
};

}  // namespace perdure::detail
