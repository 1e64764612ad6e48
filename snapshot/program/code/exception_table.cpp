#include "snapshot/program/code/exception_table.hpp"

#include <dwarf.h>

#include <string_view>

// libdw tells neither a function's bounds nor its landing pads, so this reads the entry that the
// C++ runtime would use. The Linux Standard Base describes it under "Exception Frames".

struct dwarf_eh_bases {
  void* text;
  void* data;
  void* function;
};
extern "C" const void* _Unwind_Find_FDE(void* pc, dwarf_eh_bases* bases);

namespace perdure::detail {
namespace {

class Cursor {
 public:
  explicit Cursor(Address at) : at_(at) {}

  [[nodiscard]] Address at() const { return at_; }

  template <class T>
  std::uint64_t fixed() {
    T value{};
    std::memcpy(&value, pointer_to(at_), sizeof value);
    at_ += sizeof value;
    return static_cast<std::uint64_t>(value);
  }

  std::uint64_t byte() { return fixed<std::uint8_t>(); }

  /// Also skips a signed one.
  std::uint64_t leb128() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t part = byte();
      value |= (part & 0x7f) << shift;
      if (part < 0x80) return value;
    }
  }

  std::string_view text() {
    const std::string_view result{pointer_to<const char>(at_)};
    at_ += result.size() + 1;
    return result;
  }

  std::uint64_t number(std::uint64_t encoding) {
    switch (encoding & 0x0f) {
      case DW_EH_PE_uleb128:
        return leb128();
      case DW_EH_PE_udata4:
        return fixed<std::uint32_t>();
      case DW_EH_PE_sdata4:
        return fixed<std::int32_t>();
      default:
        return fixed<std::uint64_t>();
    }
  }

  Address pointer(std::uint64_t encoding) {
    if (encoding == DW_EH_PE_omit) return 0;
    const Address field = at_;
    const std::uint64_t value = number(encoding);
    return value != 0 && (encoding & 0x70) == DW_EH_PE_pcrel ? field + value : value;
  }

 private:
  Address at_;
};

/// How the entries that share a common one (a CIE) write their pointers.
struct Encodings {
  std::uint64_t code = DW_EH_PE_absptr;
  std::uint64_t call_sites = DW_EH_PE_omit;
};

Encodings read_encodings(Address common_entry) {
  Cursor in{common_entry + 9};  // Past the length, id and version.
  const std::string_view augmentation = in.text();
  for (int skipped = 0; skipped < 3; ++skipped) in.leb128();
  Encodings encodings;
  for (const char letter : augmentation) {
    if (letter == 'z') in.leb128();
    if (letter == 'P') in.pointer(in.byte());
    if (letter == 'L') encodings.call_sites = in.byte();
    if (letter == 'R') encodings.code = in.byte();
  }
  return encodings;
}

std::vector<ExceptionTable::CallSite> read_call_sites(Address table, Address function) {
  Cursor in{table};
  const Address stated_base = in.pointer(in.byte());
  const Address pad_base = stated_base != 0 ? stated_base : function;
  if (in.byte() != DW_EH_PE_omit) in.leb128();  // The types that are caught.
  const std::uint64_t encoding = in.byte();
  const std::uint64_t size = in.leb128();

  std::vector<ExceptionTable::CallSite> sites;
  for (const Address end = in.at() + size; in.at() < end;) {
    const Address begin = function + in.number(encoding);
    const Range calls{begin, begin + in.number(encoding)};
    const std::uint64_t pad = in.number(encoding);
    in.leb128();  // The action.
    if (pad != 0) sites.push_back({calls, pad_base + pad});
  }
  return sites;
}

}  // namespace

std::optional<ExceptionTable> exception_table_at(Address pc) {
  dwarf_eh_bases bases{};
  const Address entry = address_of(_Unwind_Find_FDE(pointer_to<void>(pc), &bases));
  if (entry == 0) return std::nullopt;

  Cursor in{entry + 4};
  const Encodings encodings = read_encodings(entry + 4 - in.fixed<std::uint32_t>());
  const Address begin = in.pointer(encodings.code);
  ExceptionTable table{{begin, begin + in.number(encodings.code)}, {}};
  if (encodings.call_sites != DW_EH_PE_omit) {
    in.leb128();
    const Address sites = in.pointer(encodings.call_sites);
    if (sites != 0) table.call_sites = read_call_sites(sites, begin);
  }
  return table;
}

}  // namespace perdure::detail
