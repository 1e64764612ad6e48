#include "snapshot/capture/safety/wording.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <filesystem>
#include <utility>

#include "schema/base/text.hpp"
#include "snapshot/program/elf/symbols.hpp"

namespace perdure::detail {
namespace {

using Kind = ForeignMemory::Kind;

constexpr std::string_view file_remedy =
    "use perdure::InputFile or perdure::AppendFile, hold it in a perdure::External, or close it "
    "before the yield";

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string name_of(const SourcePlace& place) {
  if (place.line == 0) return std::string{place.function};
  return concat(place.function, " (", file_name(place.file), ":", place.line, ")");
}

std::string_view remedy_for(Kind kind) {
  switch (kind) {
    case Kind::thread_stack:
      return "capture it by value, or pass it to the coroutine as an argument, which copies it";
    case Kind::thread_storage:
      return "copy the value, and use the thread_local only in a function that does not yield and "
             "is not inlined";
    case Kind::shared_library:
      return "copy what it points to, look it up again after the yield, or link the library "
             "statically";
    case Kind::other_coroutine:
      return "copy the value, or finish and destroy the other coroutine before the yield";
    default:
      return "copy the value, hold it in a perdure::External, or use it only inside "
             "perdure::outside";
  }
}

std::string with_remedy(const std::string& finding, std::string_view remedy) {
  return concat(finding, "; ", remedy);
}

}  // namespace

std::string name_of_call(Program& program, Address return_address) {
  const SourcePlace place = program.debug_info().place_of_call(return_address);
  if (!place.function.empty()) return name_of(place);
  if (const Symbol* symbol = program.symbols().at(return_address - 1))
    return readable_name(*symbol);
  if (const auto module = program.module_at(return_address);
      module && !program.executable().memory.contains(return_address)) {
    return name_of({Kind::shared_library, module->path});
  }
  return concat("the function at ", Hex{return_address});
}

std::string subject_of(const Origin& origin) {
  return concat("`", origin.path, "` in ", name_of(origin.place));
}

std::string subject_of(Program& program, const std::optional<Origin>& origin, std::string_view what,
                       Address return_address) {
  return origin ? subject_of(*origin) : concat(what, " in ", name_of_call(program, return_address));
}

std::string subject_of(Program& program, const Block& block, const Image& image,
                       std::span<const Frame> frames) {
  const Address site = image.origin_of(block).site;
  const Address call = users_call(program, site, frames);
  return concat("the block of ", block.size, call == site ? " bytes from " : " bytes used by ",
                name_of_call(program, call));
}

Address users_call(Program& program, Address return_address, std::span<const Frame> frames) {
  if (!debug::is_library_function(program.debug_info().place_of_call(return_address).function))
    return return_address;
  for (const Frame& frame : frames) {
    const SourcePlace place = program.debug_info().place_of_call(frame.registers.pc);
    if (place.line != 0 && !debug::is_library_function(place.function)) return frame.registers.pc;
  }
  return return_address;
}

std::string name_of(const ForeignMemory& memory) {
  switch (memory.kind) {
    case Kind::heap:
      return "the process heap";
    case Kind::mapped_file:
      return concat("a mapping of ", memory.path);
    case Kind::thread_stack:
      return "a thread's stack";
    case Kind::thread_storage:
      return "thread-local storage";
    case Kind::shared_library:
      return concat("the shared library ", file_name(memory.path));
    case Kind::other_coroutine:
      return "another coroutine's memory";
    case Kind::earlier_process:
      return "the memory of an earlier process";
  }
  return {};
}

std::string pointer_offence(const std::string& subject, const ForeignMemory& target) {
  // So deep in an object, the pointer may be a library's own, as in a Protobuf arena.
  const bool is_deep = subject.starts_with('`') && subject.find("->") < subject.find('`', 1);
  return with_remedy(concat(subject, " points into ", name_of(target)),
                     concat(remedy_for(target.kind),
                            is_deep ? ", or else destroy the whole object before the yield" : ""));
}

std::string thread_variable_offence(const std::string& subject, std::string_view variable) {
  return with_remedy(
      concat(subject, " is optimized out, and may point into thread-local storage, at `", variable,
             "`"),
      remedy_for(Kind::thread_storage));
}

std::string resource_offence(const std::string& subject, HazardObserver::Resource kind,
                             std::uint64_t handle) {
  using Resource = HazardObserver::Resource;
  if (kind == Resource::lock)
    return with_remedy(subject + " holds a lock", "release it before the yield");
  for (const auto& [stream, name] : {std::pair{stdin, "`stdin`"}, std::pair{stdout, "`stdout`"},
                                     std::pair{stderr, "`stderr`"}}) {
    if (kind != Resource::file || handle != address_of(stream)) continue;
    return with_remedy(concat(subject, " holds ", name, ", whose address differs in each process"),
                       concat("name ", name, " at each use"));
  }
  if (kind == Resource::file) return with_remedy(subject + " holds an open file", file_remedy);
  return with_remedy(subject + " holds a thread", "join or detach it before the yield");
}

std::string descriptor_offence(const std::string& subject, int descriptor) {
  std::error_code ignored;
  const std::string target =
      std::filesystem::read_symlink(concat("/proc/self/fd/", descriptor), ignored);
  if (target.starts_with('/'))
    return with_remedy(concat(subject, " holds the open file ", target), file_remedy);
  return with_remedy(
      concat(subject, target.starts_with("socket:") ? " holds a socket" : " holds an open file",
             " (descriptor ", descriptor, ")"),
      "hold it in a perdure::External, or close it before the yield");
}

std::string nested_coroutine_offence(const std::string& subject) {
  return with_remedy(subject + " holds another coroutine, which has not finished",
                     "run that to its end or stop it before the yield");
}

std::string library_frame_offence(Program& program, Address pc, Address caller) {
  Dl_info library{};
  const bool is_known = ::dladdr(pointer_to(pc), &library) != 0;
  return with_remedy(
      concat(caller == 0 ? "the coroutine" : name_of_call(program, caller),
             " yields through a frame of ",
             is_known ? name_of({Kind::shared_library, library.dli_fname}) : "generated code"),
      "yield before or after that call and not in its callback, or link the library statically");
}

std::string shared_block_offence(Program& program, const std::string& subject, Address global) {
  if (!program.executable().memory.contains(global)) {
    return with_remedy(subject + " belongs to a thread_local, which is not saved",
                       "copy the value, and change the thread_local inside perdure::outside");
  }
  const Symbol* symbol = program.symbols().at(global);
  return with_remedy(concat(subject, " belongs to the global ",
                            symbol == nullptr ? concat("at ", Hex{global})
                                              : concat("`", readable_name(*symbol), "`"),
                            ", which is not saved"),
                     "copy the value, and change the global inside perdure::outside");
}

std::string untrappable_offence(const std::string& cause) {
  return with_remedy(
      cause + ", and without address randomization no new process could catch a use of it",
      "clear it or end its scope before the yield, or turn address randomization on");
}

// Passing the guard again would start a variable that changes afresh.
std::string static_offence(const std::string& user, const std::string& variable) {
  return with_remedy(concat(user, " may use ", variable,
                            ", which a coroutine initialized and a new process will lack"),
                     "keep the value in a local variable, or, only if it never changes, get it "
                     "after each yield from the function that initializes it");
}

}  // namespace perdure::detail
