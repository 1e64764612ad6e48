#pragma once

#include <vector>

#include "runtime/store/connection.hpp"

namespace perdure::test {

inline std::vector<detail::Entry> whole_journal(detail::Connection& store, detail::TaskKey task,
                                                std::uint64_t from = 0) {
  std::vector<detail::Entry> entries;
  for (auto page = store.read_journal(task, from); !page.empty();
       page = store.read_journal(task, from + entries.size())) {
    entries.insert(entries.end(), page.begin(), page.end());
  }
  return entries;
}

}  // namespace perdure::test
