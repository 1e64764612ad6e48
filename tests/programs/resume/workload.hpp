#pragma once

#include <perdure/coroutine.hpp>

#include <map>
#include <sstream>
#include <string>

/// A workload yields what it sees of its own state, and is sent the number of the step.
using Yield = perdure::Yield<std::string, int>;
using Workload = void (*)(Yield&);

inline std::map<std::string, Workload>& workloads() {
  static std::map<std::string, Workload> all;
  return all;
}

#define WORKLOAD(name)                                                       \
  static void name(Yield& yield);                                            \
  static const bool name##_listed = workloads().emplace(#name, name).second; \
  static void name(Yield& yield)

template <class... Parts>
std::string show(const Parts&... parts) {
  std::ostringstream out;
  ((out << parts << ' '), ...);
  return out.str();
}

/// Too long for a string to keep inside itself.
inline std::string long_text(int number) {
  return "a text that needs the heap " + std::to_string(number);
}
