#include "runtime/check/leg.hpp"

#include <iomanip>
#include <istream>
#include <ostream>

namespace perdure::detail {

std::ostream& operator<<(std::ostream& out, const Leg& leg) {
  return out << reinterpret_cast<std::uintptr_t>(leg.open) << ' ' << leg.is_uninterrupted << ' '
             << leg.earlier_yields << ' ' << leg.folder;
}

std::istream& operator>>(std::istream& in, Leg& leg) {
  std::uintptr_t open = 0;
  in >> open >> leg.is_uninterrupted >> leg.earlier_yields >> leg.folder;
  leg.open = reinterpret_cast<OpenParcel>(open);
  return in;
}

std::ostream& operator<<(std::ostream& out, const LegEvent& event) {
  return out << static_cast<char>(event.kind) << std::quoted(event.text) << '\n';
}

std::istream& operator>>(std::istream& in, LegEvent& event) {
  char kind = 0;
  in >> kind >> std::quoted(event.text);
  event.kind = static_cast<LegEvent::Kind>(kind);
  return in;
}

}  // namespace perdure::detail
