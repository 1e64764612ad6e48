#include "runtime/outside/libraries/loose_entries.hpp"

#include <map>
#include <utility>

#include "runtime/outside/libraries/library_code.hpp"
#include "runtime/outside/libraries/process_blocks.hpp"
#include "snapshot/program/code/exception_table.hpp"
#include "snapshot/program/elf/dynamic_section.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {
namespace {

class LooseEntrySearch {
 public:
  LooseEntries find() {
    const std::lock_guard lock{mutex_};
    libraries_.clear();
    std::uint64_t generation = 1;
    process_libraries().for_each([&](Library& library) {
      if (library.known != nullptr || library.belongs_to_process) return;
      libraries_.push_back(&library);
      generation += library.outside_generation();
    });
    const std::uint64_t earlier = std::exchange(generation_, generation);
    if (generation == earlier || libraries_.empty()) return found_;

    if (earlier == 0) search_imports();
    if (generation != 1) search_variables();
    std::vector<EntryPoint*> writers;
    for (auto& [address, entry] : entries_) {
      if (entry != nullptr && entry->library->is_loaded) writers.push_back(entry.get());
    }
    if (!writers.empty()) found_ = std::make_shared<const std::vector<EntryPoint*>>(writers);
    return found_;
  }

 private:
  // C++ has such addresses for destructors and inherited virtual functions, which libraries call.
  void search_imports() {
    const Module& executable = process_libraries().executable();
    const DynamicSection section{executable};
    for (const Elf64_Rela& relocation : section.data_relocations()) {
      if (ELF64_R_SYM(relocation.r_info) != 0 &&
          !std::string_view{section.name_of(relocation)}.starts_with("_Z")) {
        add_word(peek_word(executable.bias + relocation.r_offset));
      }
    }
  }

  void search_variables() {
    const auto add_with_object = [&](Address, std::uint64_t word) {
      add_word(word);
      if (library_block_near(word, BlockMark::library_for_process) == 0) return;
      std::array<std::uint64_t, 32> start{};
      const Range block = block_around(word);
      const std::size_t count = std::min(start.size(), block.size() / sizeof word);
      if (!read_if_mapped(block.begin, std::as_writable_bytes(std::span{start}.first(count))))
        return;
      for (const std::uint64_t inner : start) add_word(inner);
    };
    const Range pointers{Address{1} << 32, Address{1} << 47};
    for (const Range variables : this_program().symbols().small_variables())
      for_each_word(variables, pointers, add_with_object);
    for_each_word(this_program().thread_locals(), pointers, add_with_object);
  }

  void add_word(Address word) {
    for (Library* library : libraries_) {
      const Module& module = library->module;
      if (!module.memory.contains(word) || add_function(*library, word)) continue;
      // A table of constants may begin with a name and a few sizes.
      constexpr std::uint64_t header_bytes = 4 * sizeof word;
      const bool is_constant = module.relocated_constants.contains(word);
      const Range memory = is_constant ? module.relocated_constants : module.variables;
      for (Address at = word; memory.contains(Range{at, at + sizeof at}); at += sizeof at) {
        const Address value = peek_word(at);
        if (add_function(*library, value)) continue;
        if (!is_constant || (value != 0 && at - word >= header_bytes)) break;
      }
    }
  }

  bool add_function(Library& library, Address address) {
    if (!library.module.code.contains(address)) return false;
    if (entries_.contains({&library, address})) return true;
    const auto table = exception_table_at(address);
    if (!table || table->code.begin != address) return false;
    std::unique_ptr<EntryPoint>& entry = entries_[{&library, address}];
    const std::lock_guard lock{library.mutex};
    if (library.code == nullptr) library.code = std::make_shared<LibraryCode>(library);
    if (!library.code->may_write(address, false)) return true;
    entry = std::make_unique<EntryPoint>();
    entry->library = &library;
    entry->address = address;
    entry->is_loose = true;
    entry->arguments = 0;
    return true;
  }

  std::mutex mutex_;
  std::vector<Library*> libraries_;
  std::uint64_t generation_ = 0;
  /// Null for a function that changes nothing.
  std::map<std::pair<const Library*, Address>, std::unique_ptr<EntryPoint>> entries_;
  LooseEntries found_;
};

}  // namespace

LooseEntries find_loose_entries() {
  static LooseEntrySearch& search = *new LooseEntrySearch;
  return search.find();
}

}  // namespace perdure::detail
