#include "snapshot/program/executable.hpp"

#include <elf.h>
#include <link.h>

#include <exception>
#include <iomanip>
#include <typeinfo>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

std::string build_id_in(Range notes, std::uint64_t alignment) {
  for (Address at = notes.begin; at + sizeof(Elf64_Nhdr) <= notes.end;) {
    const auto& note = *pointer_to<const Elf64_Nhdr>(at);
    const std::string_view owner{pointer_to<const char>(at + sizeof note), note.n_namesz};
    const Address content = align_up(at + sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && owner == std::string_view{"GNU", sizeof "GNU"}) {
      std::string hex;
      for (const std::byte byte : bytes_in({content, content + note.n_descsz})) {
        hex += concat(std::hex, std::setfill('0'), std::setw(2), std::to_integer<int>(byte));
      }
      return hex;
    }
    at = align_up(content + note.n_descsz, alignment);
  }
  return {};
}

Executable describe(const dl_phdr_info& program) {
  Executable executable;
  for (const Elf64_Phdr& header : std::span{program.dlpi_phdr, program.dlpi_phnum}) {
    const Address begin = program.dlpi_addr + header.p_vaddr;
    const Range range{begin, begin + header.p_memsz};
    if (header.p_type == PT_LOAD) {
      executable.segments.push_back(
          {range, (header.p_flags & PF_W) != 0, (header.p_flags & PF_X) != 0});
    } else if (header.p_type == PT_NOTE && executable.build_id.empty()) {
      executable.build_id = build_id_in(range, header.p_align == 8 ? 8 : 4);
    }
  }
  executable.range = {executable.segments.front().range.begin,
                      executable.segments.back().range.end};

  if (program.dlpi_addr != 0) {
    executable.not_pinned_because = "it loads at a different address each time";
  } else if (!executable.range.contains(address_of(typeid(std::exception).name()))) {
    executable.not_pinned_because = "its C++ library is a shared one";
  } else if (executable.build_id.empty()) {
    executable.not_pinned_because = "it has no build id";
  }
  return executable;
}

}  // namespace

const Executable& this_executable() {
  // Never destroyed, so that a static's destructor can take a snapshot.
  static const Executable& executable = *[] {
    dl_phdr_info program{};
    // The first object is the program itself.
    ::dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t, void* first) {
          *static_cast<dl_phdr_info*>(first) = *object;
          return 1;
        },
        &program);
    return new Executable{describe(program)};
  }();
  return executable;
}

void require_pinned(std::string_view operation) {
  const std::string_view reason = this_executable().not_pinned_because;
  if (!reason.empty()) {
    fail(Errc::not_pinned, "cannot ", operation, ": this executable is not pinned (", reason,
         "); call perdure_pin on its CMake target");
  }
}

}  // namespace perdure::detail
