#include "runtime/outside/libraries/call_hooks.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>
#include <set>
#include <system_error>
#include <unordered_map>
#include <utility>

#include "runtime/arch/call_stubs.hpp"
#include "runtime/memory/context.hpp"
#include "runtime/outside/libraries/allocator_hooks.hpp"
#include "runtime/outside/libraries/block_marks.hpp"
#include "runtime/outside/libraries/imported_variables.hpp"
#include "runtime/outside/libraries/wrapper_hooks.hpp"
#include "runtime/outside/libraries/writable_constants.hpp"
#include "snapshot/capture/safety/traps.hpp"
#include "snapshot/program/code/exception_table.hpp"
#include "snapshot/program/elf/dynamic_section.hpp"

namespace perdure::detail {
namespace {

bool is_function_start(Address address) {
  const auto table = exception_table_at(address);
  return table && table->code.begin == address;
}

/// Makes a stub for each entry point. Stubs are never freed.
class Stubs {
 public:
  /// Returns `function` itself if the system gives no memory for code.
  Address for_function(Library& library, Address function, std::string_view name) {
    Address& stub = by_function_[{&library, function}];
    if (stub != 0) return stub;
    if (unused_.size() == 0 && !map_more()) return function;
    EntryPoint& entry = entries_.emplace_back();
    entry.library = &library;
    entry.address = function;
    entry.name = name;
    stub = unused_.begin;
    unused_.begin += sizeof(StubRecord);
    new (pointer_to(stub + stub_distance))
        StubRecord{common_code_, function, &library.is_called_outside, &entry};
    return stub;
  }

  [[nodiscard]] Address behind(Address address) const {
    const bool is_stub =
        std::ranges::any_of(mapped_, [&](Range stubs) { return stubs.contains(address); });
    return is_stub ? pointer_to<StubRecord>(address + stub_distance)->target : address;
  }

 private:
  /// A hardened service may execute a file's pages, but none that it has been able to write.
  static bool map_from_file(void* code) {
    const int file = ::memfd_create("shared library function", MFD_CLOEXEC);
    const bool is_mapped =
        ::write(file, code, stub_distance) == static_cast<ssize_t>(stub_distance) &&
        ::mmap(code, stub_distance, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) ==
            code;
    ::close(file);
    return is_mapped;
  }

  bool map_more() {
    void* memory = ::mmap(nullptr, 2 * stub_distance, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    write_stubs({static_cast<std::byte*>(memory), stub_distance});
    if (::mprotect(memory, stub_distance, PROT_READ | PROT_EXEC) != 0 && !map_from_file(memory)) {
      ::munmap(memory, 2 * stub_distance);
      return false;
    }
    unused_ = mapped_.emplace_back(Range{address_of(memory), address_of(memory) + stub_distance});
    return true;
  }

  Address common_code_ = prepare_common_code();
  std::vector<Range> mapped_;
  Range unused_;
  std::deque<EntryPoint> entries_;
  std::map<std::pair<const Library*, Address>, Address> by_function_;
};

/// The C library's functions, which the hooks below stand in for.
struct Loader {
  void* (*open)(const char*, int) = nullptr;
  int (*close)(void*) = nullptr;
  void* (*find)(void*, const char*) = nullptr;
  int (*describe)(const void*, Dl_info*) = nullptr;
};

class CallHooks {
 public:
  void install();
  /// Hooks the libraries that are new.
  void catch_up();
  Address for_found_symbol(Address symbol, const char* name);

  std::recursive_mutex mutex;
  Loader loader;
  Stubs stubs;
  std::atomic<int> error = 0;

 private:
  void hook(WritableConstants& constants, Address slot, Library& library, Address function,
            std::string_view name);
  void hook_loader(const DynamicSection& section, const Elf64_Rela& relocation);
  void hook_stub_slot(const DynamicSection& section, const Elf64_Rela& relocation);
  void hook_pointer(const DynamicSection& section, const Elf64_Rela& relocation);
  void hook_library(Library& library);
  void hook_virtual_tables(const Module& module);
  bool is_taken_by_a_library(const Library& owner, Address function);
  bool is_only_called(Address slot);

  Libraries& libraries_ = process_libraries();
  const Module& executable_ = libraries_.executable();
  WritableConstants imports_{executable_};
  std::vector<Library*> loaded_;
  /// How the `type_info` of a class begins, for each form of inheritance.
  std::set<Address> type_info_tables_;
  /// For each library, the addresses that its code computes or its data holds.
  std::unordered_map<const Library*, std::set<Address>> taken_;
  std::optional<std::set<Address>> loaded_slots_;
};

constinit CallHooks* call_hooks = nullptr;

/// For the bookkeeping of a hook, which may run on a coroutine's stack.
class HookScope {
 public:
  HookScope() = default;
  HookScope(const HookScope&) = delete;
  HookScope& operator=(const HookScope&) = delete;
  ~HookScope() { perdure_call_listener = listener_; }

 private:
  void* listener_ = std::exchange(perdure_call_listener, nullptr);
  ProcessHeapScope process_heap_;
  std::lock_guard<std::recursive_mutex> lock_{call_hooks->mutex};
};

void* hooked_dlopen(const char* path, int flags) {
  // What a library's constructors allocate is the process's.
  const ProcessHeapScope process_heap;
  void* handle = call_hooks->loader.open(path, flags);
  const HookScope scope;
  if (handle != nullptr) call_hooks->catch_up();
  return handle;
}

int hooked_dlclose(void* handle) {
  const int status = call_hooks->loader.close(handle);
  const HookScope scope;
  call_hooks->catch_up();
  return status;
}

void* hooked_dlsym(void* handle, const char* name) {
  void* symbol = call_hooks->loader.find(handle, name);
  if (symbol == nullptr) return nullptr;
  const HookScope scope;
  return pointer_to(call_hooks->for_found_symbol(address_of(symbol), name));
}

int hooked_dladdr(const void* address, Dl_info* info) {
  return call_hooks->loader.describe(pointer_to(behind_stub(address_of(address))), info);
}

void CallHooks::install() {
  loaded_ = libraries_.refresh();
  if (loaded_.empty()) return;
  loader.find = reinterpret_cast<decltype(loader.find)>(::dlsym(RTLD_NEXT, "dlsym"));
  hook_allocator_of_executable(executable_);
  // A variable that is moved may hold the address of `malloc`.
  for (const Library* library : loaded_) hook_allocator_of_library(library->module);
  pin_imported_variables(executable_, loaded_);
  for (Library* library : loaded_) hook_library(*library);
  const DynamicSection section{executable_};
  for (const Elf64_Rela& relocation : section.stub_relocations()) {
    hook_stub_slot(section, relocation);
  }
  for (const Elf64_Rela& relocation : section.data_relocations()) hook_pointer(section, relocation);
  for (const auto relocations : {section.stub_relocations(), section.data_relocations()}) {
    for (const Elf64_Rela& relocation : relocations) hook_loader(section, relocation);
  }
  imports_.protect();
  taken_.clear();
  loaded_slots_.reset();
}

void CallHooks::catch_up() {
  const std::vector<Library*> before = std::exchange(loaded_, libraries_.refresh());
  for (Library* library : loaded_) {
    if (std::ranges::count(before, library) != 0) continue;
    hook_allocator_of_library(library->module);
    hook_library(*library);
  }
}

void CallHooks::hook(WritableConstants& constants, Address slot, Library& library, Address function,
                     std::string_view name) {
  const Address stub = stubs.for_function(library, function, name);
  if (stub == function || !constants.store(slot, stub)) error = errno;
}

void CallHooks::hook_loader(const DynamicSection& section, const Elf64_Rela& relocation) {
  const std::string_view name = section.name_of(relocation);
  const auto replace = [&]<class Function>(Function*& real, Function* replacement) {
    if (real == nullptr) {
      real = reinterpret_cast<Function*>(loader.find(RTLD_NEXT, section.name_of(relocation)));
    }
    imports_.store(executable_.bias + relocation.r_offset, address_of(replacement));
  };
  if (!name.starts_with("dl")) return;
  if (name == "dlopen") replace(loader.open, hooked_dlopen);
  if (name == "dlclose") replace(loader.close, hooked_dlclose);
  if (name == "dlsym") replace(loader.find, hooked_dlsym);
  if (name == "dladdr") replace(loader.describe, hooked_dladdr);
}

/// A preloaded library may define it, and is then taken for the C library.
bool is_of_c_library(const DynamicSection& section, const Elf64_Rela& relocation) {
  const char* version = section.version_of(relocation);
  return version != nullptr && std::string_view{version}.starts_with("GLIBC_");
}

void CallHooks::hook_stub_slot(const DynamicSection& section, const Elf64_Rela& relocation) {
  if (ELF64_R_TYPE(relocation.r_info) != stub_relocation || is_of_c_library(section, relocation))
    return;
  const char* name = section.name_of(relocation);
  const char* version = section.version_of(relocation);
  const Address slot = executable_.bias + relocation.r_offset;
  Address function = load_word(slot);
  if (executable_.memory.contains(function)) {
    // The loader has put it off.
    function = address_of(version == nullptr ? ::dlsym(RTLD_NEXT, name)
                                             : ::dlvsym(RTLD_NEXT, name, version));
    // Where two libraries define it, the choice is left to the loader.
    const Address first = version == nullptr ? function : address_of(::dlsym(RTLD_NEXT, name));
    if (first != 0 && libraries_.at(first) != libraries_.at(function)) return;
  }
  if (Library* library = libraries_.at(function)) hook(imports_, slot, *library, function, name);
}

// The program sees this address, and must find it equal to one that a library takes.
void CallHooks::hook_pointer(const DynamicSection& section, const Elf64_Rela& relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  if (type != data_relocation && type != pointer_relocation) return;
  const Address slot = executable_.bias + relocation.r_offset;
  const Address function = load_word(slot);
  Library* library = libraries_.at(function);
  if (library == nullptr || !library->module.code.contains(function) ||
      ELF64_ST_TYPE(section.symbol_of(relocation).st_info) == STT_OBJECT ||
      (library->known != nullptr && library->known->serves_runtime) ||
      is_of_c_library(section, relocation)) {
    return;
  }
  if (!is_taken_by_a_library(*library, function) ||
      (type == data_relocation && is_only_called(slot))) {
    hook(imports_, slot, *library, function, section.name_of(relocation));
  }
}

Address CallHooks::for_found_symbol(Address symbol, const char* name) {
  if (libraries_.at(symbol) == nullptr) catch_up();
  Library* library = libraries_.at(symbol);
  if (library != nullptr) library->is_called_outside = true;
  // Some linkers put constants in the segment of the code, but only functions have unwind tables.
  if (library == nullptr || !is_function_start(symbol) || is_taken_by_a_library(*library, symbol)) {
    return symbol;
  }
  return stubs.for_function(*library, symbol, name);
}

bool CallHooks::is_taken_by_a_library(const Library& owner, Address function) {
  return std::ranges::any_of(loaded_, [&](const Library* library) {
    if (!library->is_loaded || std::ranges::count(library->closure, &owner) == 0) return false;
    const auto [entry, is_new] = taken_.try_emplace(library);
    const Module& module = library->module;
    if (is_new) {
      for (const Mention& mention : find_mentions(module.code, module.code)) {
        entry->second.insert(mention.target);
      }
      for (const Elf64_Rela& relocation : DynamicSection{module}.data_relocations()) {
        entry->second.insert(peek_word(module.bias + relocation.r_offset));
      }
    }
    return entry->second.contains(function);
  });
}

bool CallHooks::is_only_called(Address slot) {
  if (!loaded_slots_) {
    loaded_slots_.emplace();
    for (const Mention& mention : find_mentions(executable_.code, executable_.memory)) {
      if (mention.loads) loaded_slots_->insert(mention.target);
    }
  }
  return !loaded_slots_->contains(slot);
}

void CallHooks::hook_library(Library& library) {
  hook_wrappers(library);
  if (library.known != nullptr) return;
  hook_virtual_tables(library.module);
}

// In a virtual table, the functions follow a pointer to the class's `type_info`.
void CallHooks::hook_virtual_tables(const Module& module) {
  const DynamicSection section{module};
  for (const Elf64_Rela& relocation : section.data_relocations()) {
    if (ELF64_R_TYPE(relocation.r_info) == pointer_relocation &&
        std::string_view{section.name_of(relocation)}.ends_with("class_type_infoE")) {
      type_info_tables_.insert(peek_word(module.bias + relocation.r_offset));
    }
  }
  if (type_info_tables_.empty()) return;
  WritableConstants constants{module};
  const auto is_type_info = [&](Address address) {
    if (!module.relocated_constants.contains(address) &&
        !executable_.relocated_constants.contains(address)) {
      return false;
    }
    return type_info_tables_.contains(peek_word(address));
  };

  bool is_in_table = false;
  const Range words = module.relocated_constants;
  for (Address at = align_up(words.begin, sizeof at) + sizeof at; at + sizeof at <= words.end;
       at += sizeof at) {
    const Address value = peek_word(at);
    if (!is_in_table) {
      // Before that pointer is the offset to the whole object, which is never positive.
      is_in_table =
          static_cast<std::int64_t>(peek_word(at - sizeof at)) <= 0 && is_type_info(value);
    } else if (Library* library = libraries_.at(value); library != nullptr) {
      is_in_table = library->module.code.contains(value) && is_function_start(value);
      if (is_in_table) hook(constants, at, *library, value, "");
    } else {
      is_in_table = is_function_start(value);
    }
  }
}

void install_call_hooks(int /*count*/, char** /*arguments*/, char** /*environment*/) {
  block_the_break();
  call_hooks = new CallHooks;
  call_hooks->install();
  // A symbol that was not found has left a message, which the program would take for its own.
  ::dlerror();
  errno = 0;
}

// Even the libraries' constructors run later, so none has seen an address that changes here.
[[gnu::used, gnu::section(".preinit_array")]] auto* const installer = install_call_hooks;

}  // namespace

std::string why_calls_are_missed() {
  const int error = block_marks.has_lost_any() ? ENOMEM : call_hooks->error.load();
  return error == 0 ? "" : std::generic_category().message(error);
}

void unhook_process_libraries() {
  const HookScope scope;
  process_libraries().for_each([](Library& library) {
    if (library.belongs_to_process) unhook_wrappers(library);
  });
}

Address behind_stub(Address address) {
  const std::lock_guard lock{call_hooks->mutex};
  return call_hooks->stubs.behind(address);
}

}  // namespace perdure::detail
