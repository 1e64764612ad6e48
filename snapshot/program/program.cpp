#include "snapshot/program/program.hpp"

#include <elf.h>

#include <exception>
#include <typeinfo>

#include "schema/base/text.hpp"
#include "snapshot/format/signing.hpp"
#include "snapshot/program/code/lazy_use.hpp"
#include "snapshot/program/code/liveness.hpp"
#include "snapshot/program/code/unwind.hpp"
#include "snapshot/program/elf/imports.hpp"

namespace perdure::detail {

struct Program::Key {
  SnapshotKeys keys;

  explicit Key(const Module& executable) {
    // Stripping rewrites the headers.
    const auto& header = *pointer_to<const Elf64_Ehdr>(executable.memory.begin);
    const Address content = address_of(&header + 1) + header.e_phnum * sizeof(Elf64_Phdr);
    std::vector<Bytes> parts;
    for (const auto& [range, is_writable] : executable.segments) {
      if (!is_writable)
        parts.push_back(bytes_in({std::clamp(content, range.begin, range.end), range.end}));
    }
    keys = key_of_executable(parts);
  }
};

Program::Program() {
  if (executable().bias != 0) {
    not_pinned_because_ = "it loads at a different address each time";
  } else if (!executable().memory.contains(address_of(typeid(std::exception).name()))) {
    not_pinned_because_ = "its C++ library is a shared one";
  } else if (build_id().empty()) {
    not_pinned_because_ = "it has no build id";
  }
}

void Program::require_pinned(std::string_view operation) const {
  if (!not_pinned_because_.empty()) {
    fail(Errc::not_pinned, "cannot ", operation, ": this executable is not pinned (",
         not_pinned_because_, "); call perdure_pin on its CMake target");
  }
}

const SnapshotKeys& Program::key() { return key_.get(executable()).keys; }
const Symbols& Program::symbols() { return symbols_.get(executable()); }
const Imports& Program::imports() { return imports_.get(executable()); }
debug::DebugInfo& Program::debug_info() { return debug_info_.get(executable()); }
MachineCode& Program::code() { return code_.get(executable(), symbols()); }
Liveness& Program::liveness() { return liveness_.get(code()); }

const TypeFacts& Program::facts_of(const Type& type) {
  {
    const std::shared_lock lock{facts_mutex_};
    if (const auto known = facts_.find(&type); known != facts_.end()) return known->second;
  }
  const TypeFacts facts = find_type_facts(type);
  const std::lock_guard lock{facts_mutex_};
  return facts_.emplace(&type, facts).first->second;
}

std::shared_ptr<LazyUses> Program::lazy_uses(std::span<const Initialization> completed) {
  Initializers& initializers = initializers_.get(code());
  const auto lock = code().lock();
  if (!lazy_uses_ || completed.size() > completed_count_) {
    lazy_uses_ = std::make_shared<LazyUses>(code(), initializers, completed);
    completed_count_ = completed.size();
  }
  return lazy_uses_;
}

std::vector<Frame> Program::unwind(const Image& image) {
  return unwind_stack(image, *this, frame_rules_.get(executable()));
}

Program& this_program() {
  static Program& program = *new Program;
  return program;
}

}  // namespace perdure::detail
