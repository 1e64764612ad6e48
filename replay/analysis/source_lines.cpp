#include "replay/analysis/source_lines.hpp"

#include <gelf.h>
#include <unistd.h>

#include "schema/base/text.hpp"

namespace perdure::detail {

SourceLines::SourceLines(const std::filesystem::path& executable) {
  if (::access(executable.c_str(), R_OK) != 0) fail_errno("cannot read ", executable);
  const ElfFile file = is_regular_file(executable) ? open_elf(executable) : nullptr;
  module_.build_id = build_id_of(file);
  if (module_.build_id.empty()) {
    fail(Errc::unrecognized, "cannot take source lines from ", executable,
         ": it is not an ELF executable with a build id");
  }

  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(file.get(), index, &header) != nullptr; ++index) {
    if (header.p_type != PT_LOAD) continue;
    module_.memory = {header.p_vaddr, UINT64_MAX};
    break;
  }
  module_.path = executable;
  debug_.emplace(module_);
}

SourceLine SourceLines::find(std::uint64_t offset) {
  const SourcePlace call = debug_->place_of_call(module_.memory.begin + offset);
  return {std::string{call.function}, std::string{call.file}, call.line};
}

}  // namespace perdure::detail
