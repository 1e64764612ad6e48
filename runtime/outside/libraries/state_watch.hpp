#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "runtime/arch/call_stubs.hpp"
#include "runtime/outside/libraries/imported_variables.hpp"
#include "runtime/outside/libraries/library.hpp"
#include "runtime/outside/libraries/one_time_setup.hpp"

namespace perdure::detail {

/// Where a library keeps state.
enum class StatePlace : std::uint8_t {
  variables,
  /// Those of its variables that the executable has.
  moved_variables,
  /// Those that the executable's code assigns.
  assigned_variable,
  thread_variables,
  /// The blocks that its variables lead to.
  blocks,
  /// An object that the process made or a variable of the executable leads to, and that the library
  /// was given.
  object,
  /// A static that was initialized from the arguments of a call.
  first_arguments,
  /// More memory than can be compared.
  too_large,
  /// A database that SQLite keeps in memory for all connections of the process.
  shared_database,
};

struct StateChange {
  StatePlace place = StatePlace::variables;
  Library* library = nullptr;
  /// The calls that may have made it, in the order in which they were first made.
  std::vector<const EntryPoint*> calls;
  /// For `assigned_variable`, its name.
  std::string_view variable;
  std::vector<WordChange> words;
  /// For `object`, its first block.
  Address object = 0;
};

/// Finds what a coroutine changes of libraries' state, between its first call of one and its next
/// yield, by comparing that state with a copy.
class StateWatch {
 public:
  /// `externals` are the objects of the coroutine's `perdure::External`s, which are saved.
  explicit StateWatch(const std::set<Address>& externals) : externals_(externals) {}

  /// Whether `before_call` has nothing to do. It is fast, and calls no library.
  [[nodiscard]] bool is_ready_for(const EntryPoint& entry, const CallArguments& arguments) const;
  /// Leaves out the libraries in `ignored`.
  void before_call(EntryPoint& entry, const CallArguments& arguments,
                   const std::set<const Library*>& ignored);
  void watch(std::span<const ImportedVariable> variables);

  /// For the word that lets one caller into an initializer.
  void ignore(Range memory) { ignored_.push_back(memory); }

  [[nodiscard]] bool has_object(Address block) const { return objects_.contains(block); }
  /// For one that is freed. It was the coroutine's own, and what led to it was left over.
  void forget_object(Address block);

  /// Whether it has copies to compare with.
  [[nodiscard]] bool is_comparing() const { return is_comparing_; }
  /// Whether a call of `library` may change what it compares. This calls no library either.
  [[nodiscard]] bool involves(const Library& library) const;
  /// Keeps the changes so far, and ignores any more until `go_on` or the next call.
  void pause();
  void go_on();

  /// What has changed and is not harmless. This may decode a whole library.
  std::vector<StateChange> finish();

 private:
  struct Area {
    StatePlace place = StatePlace::variables;
    Library* library = nullptr;
    Range memory;
    std::shared_ptr<const std::vector<std::byte>> copy;
    std::string_view variable;
    bool is_block = false;
    Address object = 0;
    /// `copy` is only a hash of the memory.
    bool is_hashed = false;
  };
  struct Screened {
    const EntryPoint* entry = nullptr;
    unsigned arguments = 0;
    const HeldBlocks* held = nullptr;
  };

  void copy_library(Library& library);
  void copy_area(StatePlace place, Library& library, Range memory);
  void copy_blocks(StatePlace place, Library& library, std::vector<Address> pointers);
  void copy_block(StatePlace place, Library& library, Range block, std::vector<Address>& pointers);
  void watch_argument(Library& library, Address argument, const HeldBlocks& held);
  [[nodiscard]] Address held_object_at(Address argument, const HeldBlocks& held) const;
  void copy_object(Library& library, Address address);
  const HeldBlocks* held_for(Library& library);
  void check_initializer(Address gate);
  void compare_hash(const Area& area);
  void compare(const Area& area);
  void remove_others(StateChange& change) const;

  const std::set<Address>& externals_;
  std::vector<const EntryPoint*> calls_;
  /// One of them has had the address of a variable of its library as an argument.
  bool is_given_variables_ = false;
  std::vector<Library*> libraries_;
  std::vector<Range> ignored_;
  std::map<Address, Library*> objects_;
  /// The blocks that `externals_` were found to lead to.
  std::set<Address> external_blocks_;
  std::map<Library*, std::shared_ptr<const HeldBlocks>> held_;
  std::span<const ImportedVariable> assigned_;

  bool is_comparing_ = false;
  std::vector<Area> areas_;
  std::set<Address> copied_blocks_;
  std::size_t unmarked_count_ = 0;
  std::uint64_t block_bytes_ = 0;
  /// Two small caches, by a hash of the address.
  std::array<Screened, 32> screened_{};
  std::array<Address, 16> screened_objects_{};

  std::vector<StateChange> changes_;
};

}  // namespace perdure::detail
