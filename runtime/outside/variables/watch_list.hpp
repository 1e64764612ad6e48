#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "snapshot/model/address.hpp"

namespace perdure::detail {

class Program;
class VariableMap;

/// A variable that a body's code may both write and read. A `thread_local`'s addresses are relative
/// to `any_thread`.
struct Watch {
  Range variable;
  /// Empty in a stripped program.
  std::string name;
  /// Its parts that may be both written and read.
  std::vector<Range> bytes;
  /// Its parts that lead to such memory, up to `depth` pointers away.
  std::vector<Range> owners;
  unsigned depth = 0;
  /// Those of its words that are pointers through which the code writes.
  std::vector<Address> written_through;
  /// The code has a write. Otherwise it has only let a pointer out of sight.
  bool has_write = false;
  /// For a holder of code: that is called only inside `perdure::outside`.
  bool is_called_outside = false;
  /// Whether any coroutine of this process has been seen to change it.
  std::atomic<bool>* was_changed = nullptr;
};

/// What to watch for one kind of body. It never changes, and lasts as long as the process.
struct WatchList {
  /// The functions, constants and variables that the body and its arguments point to, in order.
  std::vector<Address> roots;
  std::vector<Watch> watches;
  /// The variables that may lead to functions that it calls, or to variables that those are given.
  std::vector<Watch> holders_of_code;
  /// A bit for each of the `standard_streams` that it uses.
  unsigned streams = 0;
  const VariableMap* map = nullptr;

  /// Null if the variable that begins at `address` is not watched.
  [[nodiscard]] const Watch* find(Address address) const;
};

/// The list for a body that holds these `words`, by all that is declared and known by now.
/// Thread-safe. The first call for each kind of body reads its machine code.
const WatchList& watch_list_for(Program& program, std::vector<Address> words);

/// The list for a body that holds `words` too. It is `list` if they lead to nothing new.
const WatchList& widened(Program& program, const WatchList& list, std::vector<Address> words);

}  // namespace perdure::detail
