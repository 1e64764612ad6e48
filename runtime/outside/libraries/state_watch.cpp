#include "runtime/outside/libraries/state_watch.hpp"

#include <algorithm>
#include <utility>

#include "runtime/outside/libraries/process_blocks.hpp"
#include "snapshot/model/sanitizers.hpp"
#include "snapshot/program/elf/symbols.hpp"
#include "snapshot/program/program.hpp"

/// The ABI's way to a library's thread-local variables. It takes a module and an offset.
extern "C" [[gnu::weak]] void* __tls_get_addr(const std::uint64_t* index);

namespace perdure::detail {

/// Coroutines share one for as long as the variables stay the same.
struct VariablesCopy {
  std::vector<std::byte> bytes;
  std::vector<Address> block_pointers;
  std::vector<Range> moved;
};

namespace {

// The blocks that a library took are followed in full. A word that leads to any other is likely to
// be left over, or to lead to the executable's data, so only the start of a few is compared.
constexpr std::size_t max_unmarked_blocks = 256;
constexpr std::uint64_t max_piece_bytes = std::uint64_t{64} * 1024;
constexpr std::uint64_t max_copied_bytes = std::uint64_t{1024} * 1024;
constexpr std::uint64_t max_compared_bytes = std::uint64_t{512} * 1024 * 1024;
/// What the reading of one block costs, beyond its bytes.
constexpr std::uint64_t block_overhead_bytes = 1024;

std::vector<std::byte> hash_of(std::span<const std::byte> bytes) {
  const std::uint64_t hash =
      std::hash<std::string_view>{}({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  const auto hash_bytes = std::as_bytes(std::span{&hash, 1});
  return {hash_bytes.begin(), hash_bytes.end()};
}

template <std::size_t size>
std::size_t cache_slot(Address address) {
  return (address * 0x9e37'79b9'7f4a'7c15 >> 40) % size;
}

Range whole_words(Range memory) {
  return {align_down(memory.begin, sizeof(Address)), align_up(memory.end, sizeof(Address))};
}

// Other threads may be writing, and a sanitizer has red zones between variables.
std::vector<std::byte> copy_of(Range words) {
  std::vector<std::byte> bytes(words.size());
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(Address)) {
    const std::uint64_t word = peek_word(words.begin + at);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
  return bytes;
}

bool is_unchanged(Range words, const std::vector<std::byte>& copy) {
  return sanitized() ? copy_of(words) == copy
                     : std::memcmp(pointer_to(words.begin), copy.data(), copy.size()) == 0;
}

bool is_logger(const Library& library) {
  return library.known != nullptr && library.known->kind == KnownLibrary::Kind::logger;
}

/// Whether a call of `entry` may leave state in `library`, which is its own or one that it needs.
bool may_leave_state(const EntryPoint& entry, const Library& library) {
  if (library.belongs_to_process) return false;
  const KnownLibrary* known = entry.library->known;
  if (known != nullptr) return known->is_setter(entry.name);
  return library.known == nullptr || library.known->needs_direct_call();
}

bool is_shared_database(const char* file) {
  const std::string_view name = file != nullptr ? file : "";
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  return name.starts_with("file:") && (has("vfs=memdb") || (has("memory") && has("cache=shared")));
}

/// Where the block that `argument` may point into starts, if a library took it for the process.
Address made_object_at(const Library& library, Address argument) {
  if (library.known != nullptr && library.known->kind == KnownLibrary::Kind::pool) return 0;
  return library_block_near(argument, BlockMark::library_for_process);
}

}  // namespace

/// Where the object that `argument` points into is, if it is near a variable. Otherwise 0.
Address StateWatch::held_object_at(Address argument, const HeldBlocks& held) const {
  if (objects_.size() >= max_unmarked_blocks) return 0;
  return process_libraries().executable().variables.contains(argument) ? argument
                                                                       : held.find(argument);
}

bool StateWatch::is_ready_for(const EntryPoint& entry, const CallArguments& arguments) const {
  const Screened& screened = screened_[cache_slot<32>(address_of(&entry))];
  if (screened.entry != &entry) return false;
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const Address argument = arguments[n];
    if ((screened.arguments >> n & 1) == 0 || !may_be_block(align_down(argument, 16))) continue;
    if (screened_objects_[cache_slot<16>(argument)] == argument) continue;
    if (entry.library->module.variables.contains(argument)) return false;
    if (screened.held == nullptr || held_object_at(argument, *screened.held) != 0 ||
        made_object_at(*entry.library, argument) != 0) {
      return false;
    }
  }
  return true;
}

bool StateWatch::involves(const Library& library) const {
  return std::ranges::any_of(library.closure, [&](const Library* each) {
    return std::ranges::count(libraries_, each) != 0 ||
           std::ranges::count(calls_, each, &EntryPoint::library) != 0 ||
           std::ranges::count(assigned_, each, &ImportedVariable::library) != 0;
  });
}

void StateWatch::before_call(EntryPoint& entry, const CallArguments& arguments,
                             const std::set<const Library*>& ignored) {
  go_on();
  Library& library = *entry.library;
  Screened& screened = screened_[cache_slot<32>(address_of(&entry))] = {&entry};
  if (library.belongs_to_process) return;
  if (std::ranges::count(calls_, &entry) == 0) calls_.push_back(&entry);
  if (entry.name == "sqlite3_open" || entry.name == "sqlite3_open_v2") {
    // Each call names its own file.
    screened.entry = nullptr;
    if (is_shared_database(pointer_to<const char>(arguments[0])))
      changes_.push_back({StatePlace::shared_database, &library, {}, {}, {{.after = 1}}});
  }
  for (Library* each : library.closure) {
    if (ignored.contains(each) || !may_leave_state(entry, *each) ||
        std::ranges::count(libraries_, each) != 0) {
      continue;
    }
    libraries_.push_back(each);
    copy_library(*each);
  }

  if (ignored.contains(&library) || (is_logger(library) && !may_leave_state(entry, library)))
    return;
  if (entry.arguments < 0) entry.arguments = static_cast<int>(arguments_read_by(entry.address));
  screened.arguments = static_cast<unsigned>(entry.arguments);
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const Address argument = arguments[n];
    if ((screened.arguments >> n & 1) == 0 || !may_be_block(align_down(argument, 16))) continue;
    screened_objects_[cache_slot<16>(argument)] = argument;
    if (library.module.variables.contains(argument)) is_given_variables_ = true;
    if (library.module.memory.contains(argument)) continue;
    if (process_libraries().executable().code_and_constants().contains(argument)) continue;
    screened.held = held_for(library);
    watch_argument(library, argument, *screened.held);
  }
}

void StateWatch::watch_argument(Library& library, Address argument, const HeldBlocks& held) {
  Address object = held_object_at(argument, held);
  if (object == 0) {
    object = made_object_at(library, argument);
    if (object == 0 || objects_.contains(object) || external_blocks_.contains(object) ||
        !block_at(object).contains(argument)) {
      return;
    }
    if (leads_to_block({externals_.begin(), externals_.end()}, object)) {
      external_blocks_.insert(object);
      return;
    }
  } else if (!process_libraries().executable().variables.contains(object) &&
             !objects_.contains(object)) {
    object = block_around(object).begin;
  }
  if (object != 0 && objects_.emplace(object, &library).second) copy_object(library, object);
}

// Only a call from outside a coroutine can have made a new object for the process.
const HeldBlocks* StateWatch::held_for(Library& library) {
  std::shared_ptr<const HeldBlocks>& held = held_[&library];
  if (held == nullptr) {
    Program& program = this_program();
    const std::vector<Range>& variables = program.symbols().small_variables();
    const std::lock_guard lock{library.mutex};
    const std::uint64_t generation = library.outside_generation();
    if (std::exchange(library.held_generation, generation) != generation ||
        library.held == nullptr) {
      library.held = std::make_shared<HeldBlocks>(find_held_blocks(program, variables));
    }
    held = library.held;
  }
  return held.get();
}

void StateWatch::watch(std::span<const ImportedVariable> variables) {
  assigned_ = variables;
  go_on();
}

void StateWatch::go_on() {
  if (std::exchange(is_comparing_, true)) return;
  for (const ImportedVariable& variable : assigned_) {
    if (variable.library->belongs_to_process) continue;
    copy_area(StatePlace::assigned_variable, *variable.library, variable.memory);
    areas_.back().variable = variable.name;
  }
  for (Library* library : libraries_) copy_library(*library);
  for (const auto& [address, library] : objects_) copy_object(*library, address);
}

void StateWatch::copy_area(StatePlace place, Library& library, Range memory) {
  auto copy = std::make_shared<const std::vector<std::byte>>(copy_of(whole_words(memory)));
  areas_.push_back({place, &library, memory, std::move(copy), {}});
}

void StateWatch::copy_library(Library& library) {
  if (!library.is_loaded) return;
  const Module& module = library.module;
  const Range words = whole_words(module.variables);
  std::shared_ptr<const VariablesCopy> copy;
  {
    const std::lock_guard lock{library.mutex};
    if (library.latest_copy == nullptr || !is_unchanged(words, library.latest_copy->bytes)) {
      auto fresh = std::make_shared<VariablesCopy>();
      fresh->bytes = copy_of(words);
      find_block_pointers(fresh->bytes, fresh->block_pointers);
      std::erase_if(fresh->block_pointers, [&](Address pointer) {
        return module.memory.contains(pointer) || this_program().module_at(pointer);
      });
      fresh->moved = library.latest_copy != nullptr
                         ? library.latest_copy->moved
                         : find_moved_variables(process_libraries().executable(), library);
      library.latest_copy = std::move(fresh);
    }
    copy = library.latest_copy;
  }
  areas_.push_back({StatePlace::variables, &library, module.variables, {copy, &copy->bytes}, {}});
  for (const Range moved : copy->moved) copy_area(StatePlace::moved_variables, library, moved);
  copy_blocks(StatePlace::blocks, library, copy->block_pointers);

  if (module.thread_module == 0) return;
  const std::array<std::uint64_t, 2> index{module.thread_module, 0};
  const Address begin = address_of(__tls_get_addr(index.data()));
  copy_area(StatePlace::thread_variables, library, {begin, begin + module.thread_bytes});
  std::vector<Address> pointers;
  find_block_pointers(*areas_.back().copy, pointers);
  copy_blocks(StatePlace::thread_variables, library, std::move(pointers));
}

void StateWatch::copy_object(Library& library, Address address) {
  std::vector<Address> pointers;
  if (const Range variables = process_libraries().executable().variables;
      variables.contains(address)) {
    // The variable itself is the executable's, but what it owns may be opaque.
    constexpr std::uint64_t start_bytes = 256;
    const Symbol* symbol = this_program().symbols().at(address);
    const Address end = symbol != nullptr ? symbol->memory.end : address + 2 * sizeof(Address);
    find_block_pointers(bytes_in({address, std::min({end, address + start_bytes, variables.end})}),
                        pointers);
  } else {
    pointers.push_back(address);
  }
  const std::size_t first = areas_.size();
  copy_blocks(StatePlace::object, library, std::move(pointers));
  for (Area& area : std::span{areas_}.subspan(first)) area.object = address;
}

void StateWatch::forget_object(Address block) {
  objects_.erase(block);
  screened_objects_ = {};
  std::erase_if(changes_, [&](const StateChange& change) { return change.object == block; });
  std::erase_if(areas_, [&](const Area& area) {
    if (area.object == block) copied_blocks_.erase(area.memory.begin);
    return area.object == block;
  });
}

void StateWatch::copy_blocks(StatePlace place, Library& library, std::vector<Address> pointers) {
  const Module& executable = process_libraries().executable();
  // NOLINTNEXTLINE(modernize-loop-convert): the loop adds pointers.
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    const Address pointer = pointers[i];
    if (executable.memory.contains(pointer) || library.module.memory.contains(pointer)) continue;
    const Address marked = library_block_near(pointer, BlockMark::library_for_coroutine);
    if (marked != 0 && marked == pointer && copied_blocks_.contains(marked)) continue;
    Range block = marked == 0 ? Range{} : block_at(marked);
    if (!block.contains(pointer)) {
      if (unmarked_count_ >= max_unmarked_blocks || copied_blocks_.contains(pointer)) continue;
      ++unmarked_count_;
      block = {pointer, pointer + std::min(block_at(pointer).size(), max_piece_bytes)};
    }
    if (!copied_blocks_.insert(block.begin).second) continue;
    block_bytes_ += block.size() + block_overhead_bytes;
    if (block_bytes_ > max_compared_bytes) {
      changes_.push_back({StatePlace::too_large, &library, {}, {}, {{.after = 1}}});
      return;
    }
    copy_block(place, library, block, pointers);
  }
}

void StateWatch::copy_block(StatePlace place, Library& library, Range block,
                            std::vector<Address>& pointers) {
  for (Address at = block.begin; at < block.end; at += max_piece_bytes) {
    const Range piece{at, std::min(block.end, at + max_piece_bytes)};
    std::vector<std::byte> bytes(piece.size());
    if (!read_if_mapped(at, bytes)) return;
    find_block_pointers(bytes, pointers);
    const bool is_hashed = block_bytes_ > max_copied_bytes;
    auto copy = std::make_shared<const std::vector<std::byte>>(is_hashed ? hash_of(bytes)
                                                                         : std::move(bytes));
    areas_.push_back({place, &library, piece, std::move(copy), {}, true, 0, is_hashed});
  }
}

void StateWatch::compare_hash(const Area& area) {
  std::vector<std::byte> bytes(area.memory.size());
  read_if_mapped(area.memory.begin, bytes);
  const WordChange word{area.memory.begin, load_word(address_of(area.copy->data())),
                        load_word(address_of(hash_of(bytes).data()))};
  if (word.before != word.after)
    changes_.push_back({area.place, area.library, {}, {}, {word}, area.object});
}

void StateWatch::compare(const Area& area) {
  const Library& library = *area.library;
  if (!library.is_loaded) return;
  if (area.is_hashed) return compare_hash(area);
  const Range words = whole_words(area.memory);
  const std::vector<std::byte>& before = *area.copy;
  std::vector<std::byte> after;
  if (area.is_block || !library.is_permanent) {
    // A block that has been unmapped has changed, and reads as zeros.
    after.resize(before.size());
    if (!read_if_mapped(words.begin, after) && !area.is_block) {
      if (!this_program().module_at(library.module.memory.begin)) return;
      after = copy_of(words);
    }
    if (after == before) return;
  } else {
    if (is_unchanged(words, before)) return;
    after = copy_of(words);
  }

  for (const Range ignored : ignored_) {
    if (!words.contains(ignored)) continue;
    const std::size_t offset = ignored.begin - words.begin;
    std::memcpy(&after[offset], &before[offset], ignored.size());
  }
  std::vector<WordChange> changed;
  for (Address at = words.begin; at < words.end; at += sizeof at) {
    const std::size_t offset = at - words.begin;
    // The bytes around a variable are others'.
    for (std::size_t i = 0; i < sizeof at; ++i) {
      if (!area.memory.contains(at + i)) after[offset + i] = before[offset + i];
    }
    const WordChange word{at, load_word(address_of(&before[offset])),
                          load_word(address_of(&after[offset]))};
    if (word.before != word.after && !library.loader_slots.contains(at)) changed.push_back(word);
  }
  if (!changed.empty()) {
    changes_.push_back(
        {area.place, area.library, {}, area.variable, std::move(changed), area.object});
  }
}

void StateWatch::pause() {
  for (const Area& area : areas_) compare(area);
  areas_.clear();
  copied_blocks_.clear();
  unmarked_count_ = 0;
  block_bytes_ = 0;
  screened_ = {};
  screened_objects_ = {};
  held_.clear();
  is_comparing_ = false;
}

// What all threads share may have been changed by another one.
void StateWatch::remove_others(StateChange& change) const {
  Library& library = *change.library;
  if (library.known != nullptr ||
      (change.place != StatePlace::variables && change.place != StatePlace::blocks)) {
    return;
  }
  const std::lock_guard lock{library.mutex};
  if (library.code == nullptr) library.code = std::make_shared<LibraryCode>(library);
  std::erase_if(change.calls, [&](const EntryPoint* entry) {
    return !is_given_variables_ && entry->library == &library &&
           !library.code->may_write(entry->address, true);
  });
  if (change.calls.empty()) change.words.clear();
  if (change.place != StatePlace::variables) return;
  std::vector<Address> entries;
  entries.reserve(calls_.size());
  for (const EntryPoint* entry : calls_) entries.push_back(entry->address);
  remove_harmless(*library.code, library.module, entries, change.words);
}

void StateWatch::check_initializer(Address gate) {
  for (Library* library : libraries_) {
    if (library->known != nullptr || !library->is_loaded ||
        !library->module.variables.contains(gate))
      continue;
    const std::lock_guard lock{library->mutex};
    if (library->code == nullptr) library->code = std::make_shared<LibraryCode>(*library);
    if (initializes_from_arguments(*library->code, align_down(gate, sizeof gate)))
      changes_.push_back(
          {StatePlace::first_arguments, library, {}, {}, {{.address = gate, .after = 1}}});
  }
}

std::vector<StateChange> StateWatch::finish() {
  pause();
  for (const Range gate : ignored_) check_initializer(gate.begin);
  for (StateChange& change : changes_) {
    if (!change.library->is_loaded) change.words.clear();
    if (change.words.empty()) continue;
    std::ranges::copy_if(calls_, std::back_inserter(change.calls), [&](const EntryPoint* entry) {
      return change.place == StatePlace::object
                 ? entry->library == change.library
                 : std::ranges::count(entry->library->closure, change.library) != 0 &&
                       may_leave_state(*entry, *change.library);
    });
    remove_others(change);
  }
  std::erase_if(changes_, [](const StateChange& change) { return change.words.empty(); });
  return std::move(changes_);
}

}  // namespace perdure::detail
