#include "snapshot/program/elf/module.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>
#include <boost/algorithm/hex.hpp>

#include <algorithm>
#include <span>

#include "snapshot/arch/instruction.hpp"
#include "snapshot/arch/memory.hpp"
#include "snapshot/model/sanitizers.hpp"

namespace perdure::detail {
namespace {

template <class Test>
std::optional<dl_phdr_info> find_loaded(Test test) {
  std::optional<dl_phdr_info> found;
  auto visit = [&](const dl_phdr_info& object) {
    if (test(object)) found = object;
    return found ? 1 : 0;
  };
  ::dl_iterate_phdr([](dl_phdr_info* object, std::size_t,
                       void* erased) { return (*static_cast<decltype(visit)*>(erased))(*object); },
                    &visit);
  return found;
}

/// The loader lists it first.
dl_phdr_info loaded_executable() {
  return find_loaded([](const dl_phdr_info&) { return true; }).value();
}

/// From the first segment of this type to the last.
Range span_of(const dl_phdr_info& object, Elf64_Word type) {
  Range hull;
  for (const Elf64_Phdr& header : std::span{object.dlpi_phdr, object.dlpi_phnum}) {
    if (header.p_type != type) continue;
    const Address begin = object.dlpi_addr + header.p_vaddr;
    hull = {hull.size() == 0 ? begin : hull.begin, begin + header.p_memsz};
  }
  return hull;
}

Range thread_locals_of(const dl_phdr_info& object) {
  const Address begin = address_of(object.dlpi_tls_data);
  return {begin, begin == 0 ? 0 : begin + span_of(object, PT_TLS).size()};
}

std::string build_id_in(Range notes, std::uint64_t alignment) {
  for (Address at = notes.begin; at + sizeof(Elf64_Nhdr) <= notes.end;) {
    const auto& note = *pointer_to<const Elf64_Nhdr>(at);
    const std::string_view owner{pointer_to<const char>(at + sizeof note), note.n_namesz};
    const Address content = align_up(at + sizeof note + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && owner == std::string_view{"GNU", sizeof "GNU"}) {
      return boost::algorithm::hex_lower(std::string(pointer_to<char>(content), note.n_descsz));
    }
    at = align_up(content + note.n_descsz, alignment);
  }
  return {};
}

Module describe(const dl_phdr_info& object) {
  Module module;
  module.path = *object.dlpi_name == '\0' ? "/proc/self/exe" : object.dlpi_name;
  module.bias = object.dlpi_addr;
  module.memory = span_of(object, PT_LOAD);
  module.dynamic_section = span_of(object, PT_DYNAMIC);
  module.relocated_constants = span_of(object, PT_GNU_RELRO);
  module.thread_module = object.dlpi_tls_modid;
  module.thread_variables = {any_thread, any_thread};
  for (const Elf64_Phdr& header : std::span{object.dlpi_phdr, object.dlpi_phnum}) {
    const Address begin = module.bias + header.p_vaddr;
    const Range segment{begin, begin + header.p_memsz};
    if (header.p_type == PT_TLS) {
      module.thread_variables = thread_block(any_thread, header);
      module.thread_bytes = header.p_memsz;
    } else if (header.p_type == PT_NOTE && module.build_id.empty()) {
      module.build_id = build_id_in(segment, header.p_align == 8 ? 8 : 4);
    } else if (header.p_type == PT_LOAD) {
      module.segments.push_back({segment, (header.p_flags & PF_W) != 0});
      if (module.segments.back().is_writable) module.variables = segment;
      if ((header.p_flags & PF_X) != 0) {
        module.code = {module.code.size() == 0 ? begin : module.code.begin, segment.end};
      }
    }
  }
  const Address constants_end = module.relocated_constants.end;
  if (module.variables.contains(constants_end)) module.variables.begin = constants_end;
  return module;
}

}  // namespace

bool Module::is_among_variables(Address address) const {
  const auto reaches = [&](Range range) { return address - range.begin <= range.size(); };
  return reaches(variables) || reaches(thread_variables);
}

std::string_view Module::constants_from(Address address, std::size_t max_bytes) const {
  for (const auto& [range, is_writable] : segments) {
    // Vtables are in the part of the writable segment that the loader protects after relocation.
    const Address end = is_writable ? std::min(range.end, variables.begin) : range.end;
    if (address < range.begin || address >= end) continue;
    return {pointer_to<char>(address),
            unpoisoned_part({address, std::min(end, address + max_bytes)}).size()};
  }
  return {};
}

std::string_view Module::constant_string(Address address, std::size_t max_bytes) const {
  const std::string_view text = constants_from(address, max_bytes);
  const std::size_t terminator = text.find('\0');
  return terminator == std::string_view::npos ? text : text.substr(0, terminator + 1);
}

LoadedModules::LoadedModules() : executable_(describe(loaded_executable())) {}

std::optional<Module> LoadedModules::module_at(Address address) const {
  const auto found = find_loaded(
      [&](const dl_phdr_info& object) { return span_of(object, PT_LOAD).contains(address); });
  return found ? std::optional{describe(*found)} : std::nullopt;
}

Range LoadedModules::thread_locals() const { return thread_locals_of(loaded_executable()); }

bool LoadedModules::is_thread_storage(Address address) const {
  // A thread's id is the address of the C library's block for it.
  return Range{::pthread_self(), ::pthread_self() + page_bytes / 2}.contains(address) ||
         find_loaded([&](const dl_phdr_info& object) {
           return thread_locals_of(object).contains(address);
         });
}

std::vector<Module> loaded_modules() {
  std::vector<Module> modules;
  find_loaded([&](const dl_phdr_info& object) {
    modules.push_back(describe(object));
    return false;
  });
  return modules;
}

ElfFile open_elf(const std::string& path, const std::function<void(Elf*)>& while_open) {
  // It sets a global, which other threads may be reading by the second time.
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  Elf* elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  if (elf != nullptr && while_open) while_open(elf);
  if (elf != nullptr) elf_cntl(elf, ELF_C_FDREAD);
  ::close(descriptor);
  return elf == nullptr ? nullptr : ElfFile{elf, elf_end};
}

std::string build_id_of(const ElfFile& file) {
  const void* bytes = nullptr;
  const auto size = file ? dwelf_elf_gnu_build_id(file.get(), &bytes) : 0;
  if (size <= 0) return {};
  return boost::algorithm::hex_lower(std::string(static_cast<const char*>(bytes), size));
}

}  // namespace perdure::detail
