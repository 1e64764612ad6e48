#include "replay/analysis/source_lines.hpp"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <iomanip>
#include <span>

#include "schema/base/text.hpp"
#include "snapshot/program/debug/call_plan.hpp"
#include "snapshot/program/debug/type_reader.hpp"

namespace perdure::detail {

struct SourceLines::DebugInfo {
  explicit DebugInfo(const Module& module) : program(module) {}

  debug::Program program;
  debug::TypeReader types{program};
};

SourceLines::SourceLines(const std::filesystem::path& executable) {
  if (::access(executable.c_str(), R_OK) != 0) fail_errno("cannot read ", executable);
  Module module;
  module.path = executable;
  const ElfFile file = is_regular_file(executable) ? open_elf(module) : nullptr;
  const void* id = nullptr;
  const auto id_bytes = file ? dwelf_elf_gnu_build_id(file.get(), &id) : 0;
  if (id_bytes <= 0) {
    fail(Errc::unrecognized, "cannot take source lines from ", executable,
         ": it is not an ELF executable with a build id");
  }
  for (const int byte : std::span{static_cast<const unsigned char*>(id), std::size_t(id_bytes)})
    build_id_ += concat(std::hex, std::setfill('0'), std::setw(2), byte);

  GElf_Phdr header;
  for (int index = 0; gelf_getphdr(file.get(), index, &header) != nullptr; ++index) {
    if (header.p_type != PT_LOAD) continue;
    base_ = header.p_vaddr;
    break;
  }
  debug_ = std::make_unique<DebugInfo>(module);
}

SourceLines::~SourceLines() = default;

bool SourceLines::has_debug_info() const { return debug_->program.has_debug_info(); }

SourceLine SourceLines::find(std::uint64_t offset) {
  const auto plan = debug::read_call_plan(debug_->program, debug_->types, base_ + offset - 1);
  if (plan.empty()) return {};
  const auto own =
      std::ranges::find_if_not(plan, debug::is_library_function, &debug::ActivationPlan::function);
  const debug::ActivationPlan& call = own == plan.end() ? plan.back() : *own;
  return {call.function, std::string{call.file}, call.line};
}

}  // namespace perdure::detail
