#include "runtime/outside/libraries/library_use.hpp"

#include <perdure/v1/library_use.pb.h>
#include <boost/core/demangle.hpp>

#include <algorithm>
#include <cerrno>

#include "runtime/memory/context.hpp"
#include "runtime/outside/libraries/allocator_hooks.hpp"
#include "runtime/outside/libraries/call_hooks.hpp"
#include "runtime/outside/libraries/hdf5_handles.hpp"
#include "runtime/outside/libraries/loose_entries.hpp"
#include "runtime/outside/libraries/processor_use.hpp"
#include "runtime/outside/libraries/state_watch.hpp"
#include "schema/base/text.hpp"
#include "snapshot/capture/safety/wording.hpp"
#include "snapshot/program/code/flow.hpp"
#include "snapshot/program/program.hpp"

constinit thread_local void* perdure_call_listener = nullptr;

namespace perdure::detail {

/// What the coroutine has used and changed, whatever a snapshot then makes of it.
struct LibraryUse::Record {
  /// The state of one library that the coroutine has left changed.
  struct Changed {
    /// The first change, without its words.
    StateChange first;
    /// The values that were there before, by address.
    std::map<Address, std::uint64_t> originals;
  };

  std::vector<const Library*> called;
  /// Those that it used in earlier processes.
  std::vector<v1::UsedLibrary> inherited;
  std::vector<Changed> changed;
  /// It has changed too much of these to put it all back, so they are no longer compared.
  std::set<const Library*> changed_for_good;
  std::set<Address> externals;
  LooseEntries loose_entries;
  Hdf5Handles hdf5;

  void add(StateChange change);
};

namespace {

/// For the runtime's own work in the middle of a coroutine's.
class Unheard {
 public:
  Unheard() = default;
  Unheard(const Unheard&) = delete;
  Unheard& operator=(const Unheard&) = delete;
  ~Unheard() {
    perdure_call_listener = listener_;
    errno = error_number_;
  }

 private:
  void* listener_ = std::exchange(perdure_call_listener, nullptr);
  int error_number_ = errno;
  ProcessHeapScope process_heap_;
};

LibraryUse* running_use() { return static_cast<LibraryUse*>(perdure_call_listener); }

const std::vector<ImportedVariable>& assigned_imports() {
  static const auto& found = *new std::vector{find_assigned_imports(process_libraries())};
  return found;
}

std::string spelled(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return std::string{symbol};
  const std::string name = boost::core::demangle(std::string{symbol}.c_str());
  return name.substr(0, name.find('('));
}

std::string list_calls(std::span<const EntryPoint* const> calls) {
  constexpr std::size_t max_listed = 4;
  std::vector<std::string> names;
  for (const EntryPoint* entry : calls) {
    std::string name = concat("`", spelled(entry->name), "`");
    if (entry->name.empty())
      name = entry->is_loose ? "a call through a function pointer" : "a virtual function";
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  if (names.size() > max_listed) {
    names.resize(max_listed + 1);
    names.back() = "others";
  }
  std::string list;
  for (std::size_t i = 0; i < names.size(); ++i) {
    list += (i == 0 ? "" : i + 1 == names.size() ? " or " : ", ") + names[i];
  }
  return list;
}

std::string declaration_of(const std::string& library) {
  return concat("; if no result depends on it, call perdure::process_library(\"",
                library.substr(0, library.find(".so")), "\")");
}

std::string offence_of(const std::string& coroutine, const StateChange& change) {
  const std::string& library = change.library->name;
  const std::string declaration = declaration_of(library);
  if (change.place == StatePlace::too_large) {
    return concat("`", coroutine, "` has had the shared library ", library,
                  " work on more of the process's memory than can be compared; call it inside "
                  "perdure::outside or a step, or hold its object in a perdure::External",
                  declaration);
  }
  if (change.place == StatePlace::shared_database) {
    return concat("`", coroutine, "` has opened a database that ", library,
                  " keeps in the process's memory; use a file", declaration);
  }
  if (change.place == StatePlace::assigned_variable) {
    return concat("`", coroutine, "` has changed `", spelled(change.variable),
                  "` of the shared library ", library,
                  "; set it before the coroutine starts, or put it back before the yield",
                  declaration);
  }
  if (change.place == StatePlace::object) {
    return concat("`", coroutine, "` has had the shared library ", library,
                  " change an object that a global leads to, in ", list_calls(change.calls),
                  "; hold the object in a perdure::External with a serializer, or make it and free "
                  "it between two yields",
                  declaration);
  }
  return concat("`", coroutine, "` has changed ",
                change.place == StatePlace::thread_variables ? "thread-local " : "",
                "state inside the shared library ", library, ", in ", list_calls(change.calls),
                "; make settings before the coroutine starts, and keep work that is over by the "
                "next yield inside perdure::outside or a step",
                declaration);
}

bool is_hdf5(const Library& library) {
  return library.known != nullptr && library.known->kind == KnownLibrary::Kind::hdf5 &&
         !library.belongs_to_process;
}

/// For some clauses, Clang asks its OpenMP runtime for the thread's number where a function starts,
/// and uses that handle throughout.
void refuse_openmp_handles(Program& program, Image& image) {
  std::vector<Address> holders;
  const std::vector<Frame> frames = program.unwind(image);
  {
    MachineCode& code = program.code();
    const auto lock = code.lock();
    for (const Frame& frame : frames) {
      const Function* function = code.function_at(frame.registers.pc - 1);
      if (function != nullptr &&
          std::ranges::any_of(function->instructions, [&](const Instruction& instruction) {
            return instruction.flow == Instruction::Flow::call &&
                   code.import_called_by(instruction) == "__kmpc_global_thread_num";
          })) {
        holders.push_back(frame.registers.pc);
      }
    }
  }
  for (const Address call : holders) {
    image.offences.push_back(
        concat(name_of_call(program, call),
               " holds the number that OpenMP gave this thread; move its OpenMP directives into a "
               "function that does not yield and is not inlined"));
  }
}

/// Those that allocated its blocks in this process, however it called them.
std::vector<const Library*> allocating_libraries(const Image& image) {
  std::vector<const Library*> found;
  Libraries& libraries = process_libraries();
  const Range executable = libraries.executable().memory;
  std::set<Address> sites;
  bool is_fresh = false;
  for (const Block& block : image.blocks) {
    const BlockOrigin origin = image.origin_of(block);
    if (origin.generation != image.owner.generation || executable.contains(origin.site) ||
        !sites.insert(origin.site).second) {
      continue;
    }
    if (libraries.at(origin.site) == nullptr && !std::exchange(is_fresh, true)) libraries.refresh();
    const Library* library = libraries.at(origin.site);
    if (library != nullptr && std::ranges::count(found, library) == 0) found.push_back(library);
  }
  return found;
}

void list_library(const Library& library, v1::LibraryUse& saved) {
  if (std::ranges::any_of(saved.libraries(), [&](const v1::UsedLibrary& listed) {
        return listed.name() == library.name && listed.identity() == library.identity;
      })) {
    return;
  }
  v1::UsedLibrary& entry = *saved.add_libraries();
  entry.set_name(library.name);
  entry.set_identity(library.identity);
  entry.set_path(library.module.path);
}

/// Why it cannot stand in for the one that was used, or empty.
std::string difference_from(const v1::UsedLibrary& used) {
  Libraries& libraries = process_libraries();
  const auto is_same = [&](const Library* library) {
    return library->is_loaded && library->identity == used.identity();
  };
  std::vector<Library*> loaded = libraries.named(used.name());
  if (std::ranges::none_of(loaded,
                           [&](auto* each) { return each->is_permanent && is_same(each); })) {
    libraries.refresh();
    loaded = libraries.named(used.name());
  }
  if (std::ranges::any_of(loaded, is_same)) return {};
  const std::string was =
      concat("it has used build ", used.identity(), " of the shared library ", used.name());
  if (!loaded.empty()) {
    return concat(was, ", and this process has build ", loaded.front()->identity, " (",
                  loaded.front()->module.path, "); run it with the earlier library");
  }
  // The program may open it only when it is next needed.
  if (build_id_of(open_elf(used.path())) == used.identity()) return {};
  return concat(was, ", which this process has not loaded, and cannot tell to be at ", used.path(),
                "; load that library before resuming");
}

}  // namespace

void LibraryUse::Record::add(StateChange change) {
  constexpr std::size_t max_words = 64;
  const std::vector<WordChange> words = std::move(change.words);
  change.words.clear();
  auto entry = std::ranges::find(changed, change.library,
                                 [](const Changed& each) { return each.first.library; });
  if (entry == changed.end()) entry = changed.insert(entry, {std::move(change), {}});
  const Library* library = entry->first.library;
  if (changed_for_good.contains(library)) return;
  for (const WordChange& word : words) {
    const auto original = entry->originals.try_emplace(word.address, word.before).first;
    if (original->second == word.after) entry->originals.erase(original);
    if (entry->originals.size() <= max_words) continue;
    changed_for_good.insert(library);
    entry->originals.clear();
    return;
  }
  if (entry->originals.empty()) changed.erase(entry);
}

LibraryUse::LibraryUse() noexcept = default;
LibraryUse::~LibraryUse() = default;

LibraryUse::Record& LibraryUse::record() {
  if (record_ == nullptr) record_ = std::make_unique<Record>();
  return *record_;
}

void LibraryUse::begin(Program& /*program*/, const BodyBase& /*body*/) {
  if (LooseEntries entries = find_loose_entries()) record().loose_entries = std::move(entries);
  watches_always_ =
      !assigned_imports().empty() || (record_ != nullptr && record_->loose_entries != nullptr);
}

void LibraryUse::enter_slowly() noexcept {
  if (outer_ != nullptr) static_cast<LibraryUse*>(outer_)->pause_watch();
  if (!watches_always_) return;
  const Unheard unheard;
  watch_ = std::make_unique<StateWatch>(record().externals);
  watch_->watch(assigned_imports());
  if (record_->loose_entries == nullptr) return;
  for (EntryPoint* entry : *record_->loose_entries)
    watch_->before_call(*entry, {}, record_->changed_for_good);
}

void LibraryUse::pause_watch() noexcept {
  if (watch_ == nullptr || !watch_->is_comparing()) return;
  const Unheard unheard;
  watch_->pause();
}

void LibraryUse::end_watch() noexcept {
  const Unheard unheard;
  for (StateChange& change : std::exchange(watch_, nullptr)->finish()) {
    record().add(std::move(change));
  }
}

void LibraryUse::before_initializer(const int& gate) noexcept {
  LibraryUse* use = running_use();
  if (use == nullptr) return;
  use->was_comparing_ = use->watch_ != nullptr && use->watch_->is_comparing();
  if (!use->was_comparing_) return;
  const Unheard unheard;
  use->watch_->ignore({address_of(&gate), address_of(&gate + 1)});
  use->watch_->pause();
}

void LibraryUse::after_initializer() noexcept {
  LibraryUse* use = running_use();
  if (use == nullptr || !std::exchange(use->was_comparing_, false) || use->watch_ == nullptr)
    return;
  const Unheard unheard;
  use->watch_->go_on();
}

bool LibraryUse::must_hear_of(const EntryPoint& entry, const CallArguments& arguments) const {
  if (memory_context.heap != nullptr) {
    return watch_ == nullptr || !watch_->is_ready_for(entry, arguments) ||
           (is_hdf5(*entry.library) && record_->hdf5.must_hear_of(arguments));
  }
  entry.library->is_called_outside.store(true, std::memory_order_relaxed);
  // A pause lasts until the next call that passes a stub, and such a coroutine may make none.
  return watch_ != nullptr && watch_->is_comparing() &&
         (!watches_always_ || watch_->involves(*entry.library));
}

void LibraryUse::hear_of(EntryPoint& entry, const CallArguments& arguments) {
  if (memory_context.heap == nullptr) return pause_watch();
  const Unheard unheard;
  std::vector<const Library*>& called = record().called;
  if (std::ranges::count(called, entry.library) == 0) called.push_back(entry.library);
  if (is_hdf5(*entry.library)) record_->hdf5.before_call(entry, arguments);
  if (watch_ == nullptr) watch_ = std::make_unique<StateWatch>(record_->externals);
  watch_->before_call(entry, arguments, record().changed_for_good);
}

void LibraryUse::hear_of_free(Address block) {
  if (watch_ == nullptr || !watch_->has_object(block)) return;
  const Unheard unheard;
  watch_->forget_object(block);
}

void LibraryUse::use_external(const void* object) {
  LibraryUse* use = running_use();
  if (use == nullptr) return;
  const ProcessHeapScope process_heap;
  use->record().externals.insert(address_of(object));
}

void LibraryUse::forget_external(const void* object) noexcept {
  LibraryUse* use = running_use();
  if (use != nullptr && use->record_ != nullptr) use->record_->externals.erase(address_of(object));
}

void before_free(Address block) noexcept { running_use()->hear_of_free(block); }

void LibraryUse::save(Program& program, Image& image, v1::LibraryUse& saved) {
  if (record_ != nullptr) {
    for (const Record::Changed& changed : record_->changed) {
      const Library& library = *changed.first.library;
      if (library.is_loaded && !library.belongs_to_process) {
        image.offences.push_back(offence_of(image.name, changed.first));
      }
    }
    if (const Library* library = record_->hdf5.library();
        library != nullptr && library->is_loaded && is_hdf5(*library)) {
      const Unheard unheard;
      if (const std::string finding = record_->hdf5.finding(image); !finding.empty()) {
        image.offences.push_back(
            concat("`", image.name, "` ", finding, declaration_of(library->name)));
      }
    }
  }
  if (image.stack.size() == 0) return;
  if (record_ != nullptr && std::ranges::any_of(record_->called, [](const Library* library) {
        return library->name.starts_with("libomp.") || library->name.starts_with("libiomp");
      })) {
    refuse_openmp_handles(program, image);
  }
  if (const std::string reason = why_calls_are_missed(); !reason.empty()) {
    image.offences.push_back(concat("this process cannot follow its calls into shared libraries (",
                                    reason,
                                    "); let it map memory as code, or turn the checks off"));
  }

  std::vector<const Library*> used = allocating_libraries(image);
  if (record_ != nullptr) {
    for (const v1::UsedLibrary& library : record_->inherited) *saved.add_libraries() = library;
    std::ranges::copy_if(record_->called, std::back_inserter(used),
                         [](const Library* library) { return !library->belongs_to_process; });
  }
  for (const Library* library : used) {
    list_library(*library, saved);
    for (const Library* needed : library->closure) {
      if (!library->belongs_to_process && !needed->belongs_to_process) list_library(*needed, saved);
    }
  }
  save_features(program, image, saved);
}

void LibraryUse::restore(Program& program, const v1::LibraryUse& saved, bool checks) {
  if (checks) require_features(program, saved);
  std::string differences;
  for (const v1::UsedLibrary& library : saved.libraries()) {
    const std::string difference = difference_from(library);
    // Without checks, the coroutine goes on with the library that is here.
    if (difference.empty()) record().inherited.push_back(library);
    if (!difference.empty()) differences += (differences.empty() ? "" : "; ") + difference;
  }
  if (checks && !differences.empty()) fail(Errc::resume_refused, differences);
}

}  // namespace perdure::detail

using perdure::detail::CallArguments;
using perdure::detail::EntryPoint;
using perdure::detail::running_use;
using perdure::detail::StubRecord;

bool perdure_screen_call(const StubRecord& record, const CallArguments& arguments) noexcept {
  return running_use()->must_hear_of(*static_cast<EntryPoint*>(record.subject), arguments);
}

void perdure_report_call(const StubRecord& record, const CallArguments& arguments) noexcept {
  running_use()->hear_of(*static_cast<EntryPoint*>(record.subject), arguments);
}
