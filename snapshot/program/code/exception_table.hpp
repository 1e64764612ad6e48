#pragma once

#include <optional>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

/// What the tables for exceptions say of one function. A part that the compiler set aside as cold
/// counts as a function of its own.
struct ExceptionTable {
  struct CallSite {
    Range calls;
    /// Where an exception from those calls enters the function.
    Address landing_pad = 0;
  };

  Range code;
  /// In address order.
  std::vector<CallSite> call_sites;
};

/// For the function of this process that contains `pc`. Empty if it has no unwind information.
std::optional<ExceptionTable> exception_table_at(Address pc);

}  // namespace perdure::detail
