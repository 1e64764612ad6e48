#include "runtime/outside/libraries/library.hpp"

#include <zlib.h>
#include <perdure/process_state.hpp>

#include <algorithm>

#include "runtime/memory/context.hpp"
#include "runtime/outside/libraries/call_hooks.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/elf/dynamic_section.hpp"

namespace perdure::detail {
namespace {

std::string_view file_name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string checksum_of(const Module& module) {
  // Stripping rewrites the headers.
  const auto& header = *pointer_to<const Elf64_Ehdr>(module.memory.begin);
  const Address content = address_of(&header + 1) + header.e_phnum * sizeof(Elf64_Phdr);
  uLong checksum = 0;
  for (const auto& [range, is_writable] : module.segments) {
    const Address begin = std::clamp(content, range.begin, range.end);
    if (!is_writable) checksum = ::crc32_z(checksum, pointer_to<Bytef>(begin), range.end - begin);
  }
  return "crc32:" + std::to_string(checksum);
}

bool answers_to(const Library& library, std::string_view name) {
  return std::ranges::any_of(
      std::array{std::string_view{library.name}, file_name_of(library.module.path)},
      [&](std::string_view own) {
        return own.starts_with(name) && (own.size() == name.size() || own[name.size()] == '.');
      });
}

bool is_reader_imported(const KnownLibrary& known) {
  if (known.readers.front().empty()) return false;
  for (const Module& module : loaded_modules()) {
    const DynamicSection section{module};
    for (const auto relocations : {section.stub_relocations(), section.data_relocations()}) {
      for (const Elf64_Rela& relocation : relocations) {
        const std::string_view name = section.name_of(relocation);
        // The names of a library's functions begin as its own does.
        if (section.symbol_of(relocation).st_shndx == SHN_UNDEF &&
            name.starts_with(known.prefix.substr(3, 4)) && known.is_reader(name)) {
          return true;
        }
      }
    }
  }
  return false;
}

}  // namespace

std::vector<Library*> Libraries::refresh() {
  const std::lock_guard lock{mutex_};
  std::vector<Module> modules = loaded_modules();
  modules.erase(modules.begin());
  std::erase_if(loaded_, [&](Library* library) {
    const auto same = std::ranges::find_if(modules, [&](const Module& module) {
      return module.memory == library->module.memory && module.path == library->module.path &&
             module.build_id == library->module.build_id;
    });
    library->is_loaded = same != modules.end();
    if (library->is_loaded) modules.erase(same);
    return !library->is_loaded;
  });
  for (Module& module : modules) add(std::move(module));
  for (Library* library : loaded_) {
    if (library->closure.empty()) find_closure(*library);
  }
  is_first_refresh_ = false;
  return loaded_;
}

void Libraries::add(Module module) {
  const DynamicSection section{module};
  std::string name{section.soname().empty() ? file_name_of(module.path) : section.soname()};
  const KnownLibrary* known = known_library(name);
  if (known != nullptr && known->kind == KnownLibrary::Kind::system) return;

  Library& library = all_.emplace_back();
  library.name = std::move(name);
  library.identity = module.build_id.empty() ? checksum_of(module) : module.build_id;
  library.known = known != nullptr && is_reader_imported(*known) ? nullptr : known;
  library.is_permanent = is_first_refresh_;
  library.loader_slots = section.stub_slots();
  library.module = std::move(module);
  library.belongs_to_process = std::ranges::any_of(
      given_to_process_, [&](const std::string& given) { return answers_to(library, given); });
  loaded_.push_back(&library);
}

void Libraries::find_closure(Library& library) {
  std::vector<Library*>& closure = library.closure;
  closure.push_back(&library);
  for (std::size_t i = 0; i < closure.size(); ++i) {
    for (const std::string_view name : DynamicSection{closure[i]->module}.needed()) {
      for (Library* other : loaded_) {
        if (answers_to(*other, file_name_of(name)) && std::ranges::count(closure, other) == 0) {
          closure.push_back(other);
        }
      }
    }
  }
}

Library* Libraries::at(Address address) {
  const std::lock_guard lock{mutex_};
  const auto found = std::ranges::find_if(
      loaded_, [&](const Library* library) { return library->module.memory.contains(address); });
  return found == loaded_.end() ? nullptr : *found;
}

std::vector<Library*> Libraries::named(std::string_view name) {
  const std::lock_guard lock{mutex_};
  std::vector<Library*> found = loaded_;
  std::erase_if(found, [&](const Library* library) { return library->name != name; });
  return found;
}

void Libraries::give_to_process(std::string_view name) {
  const std::lock_guard lock{mutex_};
  if (std::ranges::count(given_to_process_, name) == 0) given_to_process_.emplace_back(name);
  for (Library* library : loaded_) {
    if (answers_to(*library, name)) library->belongs_to_process = true;
  }
}

Libraries& process_libraries() {
  static constinit Libraries* libraries = nullptr;
  if (libraries == nullptr) libraries = new Libraries;
  return *libraries;
}

}  // namespace perdure::detail

void perdure::process_library(std::string_view name) {
  if (name.empty() || name.find('/') != std::string_view::npos) {
    detail::fail(Errc::invalid_argument, "cannot give the library `", name,
                 "` to the process: name its file without a folder, as in `libspdlog`");
  }
  const detail::ProcessHeapScope process_heap;
  detail::process_libraries().give_to_process(name);
  detail::unhook_process_libraries();
}
