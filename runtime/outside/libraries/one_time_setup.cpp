#include "runtime/outside/libraries/one_time_setup.hpp"

#include <algorithm>

#include "runtime/outside/libraries/argument_use.hpp"
#include "snapshot/arch/memory.hpp"

namespace perdure::detail {
namespace {

using VariableAccess = LibraryCode::Access;

/// How many calls may lie between the test of a flag and the code that it guards or serves.
constexpr int max_setup_depth = 3;

std::vector<Address> changed_bytes(const WordChange& change) {
  std::vector<Address> bytes;
  for (std::size_t i = 0; i < sizeof change.before; ++i) {
    if (((change.before ^ change.after) >> 8 * i & 0xff) != 0) bytes.push_back(change.address + i);
  }
  return bytes;
}

class SetupJudge {
 public:
  SetupJudge(LibraryCode& code, const Module& module, std::span<const Address> entries)
      : code_(code), module_(module), entries_(entries) {}

  /// Notes the code that ran because of the word's old value, and that its new value turns off.
  void find_guards(const WordChange& change) {
    for (const Address byte : changed_bytes(change)) {
      const std::vector<VariableAccess> accesses = code_.accesses_of(byte);
      for (const VariableAccess& test : accesses) {
        const std::uint64_t offset = test.variable - change.address;
        if (test.size == 0 || test.is_indirect || !test.reads || offset >= sizeof(Address) ||
            offset + test.size > sizeof(Address)) {
          continue;
        }
        const auto before = decide(test.instruction, change.before >> 8 * offset);
        const auto after = decide(test.instruction, change.after >> 8 * offset);
        if (!before || !after || before->next == after->next) continue;
        std::set<Address> guarded = code_.only_after(test.function, *before);
        // Code that only gives up while the flag is not set needs someone else to have set it.
        if (!sets(test.function, guarded, accesses)) continue;
        // Another process would set it up with the arguments of a later call.
        if (depends_on_arguments(code_, test.function, guarded)) continue;
        guarded_.merge(guarded);
        testers_.insert(test.function);
        flags_.insert(byte);
      }
    }
  }

  bool is_harmless(const WordChange& change) {
    return std::ranges::all_of(changed_bytes(change), [&](Address byte) {
      std::vector<VariableAccess> accesses = code_.accesses_of(byte);
      const bool is_pointer = change.after >= Address{1} << 32 &&
                              all_addresses.contains(change.after) &&
                              !module_.code.contains(change.after);
      if (!is_pointer) std::erase_if(accesses, [](const auto& each) { return each.is_indirect; });
      // Code names these by themselves, so they are no part of an object that lies before them.
      std::vector<VariableAccess> named = accesses;
      std::erase_if(named, [&](const VariableAccess& access) {
        return access.size == 0 && access.variable / sizeof(Address) != byte / sizeof(Address);
      });
      if (flags_.contains(byte)) accesses = named;
      if (std::ranges::any_of(named, &VariableAccess::writes) &&
          (std::ranges::all_of(named, &VariableAccess::updates) ||
           has_replaced_itself(change, named))) {
        return true;
      }
      // With none, it was written through a pointer, and anything may read it.
      if (std::ranges::none_of(accesses, &VariableAccess::writes)) return false;
      return std::ranges::none_of(accesses, &VariableAccess::reads) ||
             std::ranges::all_of(accesses, [&](const VariableAccess& access) {
               return is_setup(access.function, access.instruction, max_setup_depth) ||
                      (!access.writes && follows_test(access.function, max_setup_depth));
             });
    });
  }

 private:
  [[nodiscard]] bool reaches_write(Address function, std::span<const VariableAccess> accesses,
                                   int depth) const {
    if (!code_.has_function(function)) return false;
    return std::ranges::any_of(accesses,
                               [&](const VariableAccess& access) {
                                 return access.writes && access.function == function;
                               }) ||
           (depth > 1 && std::ranges::any_of(code_.calls_in(function), [&](const auto& call) {
              return reaches_write(code_.callee(call), accesses, depth - 1);
            }));
  }

  [[nodiscard]] bool sets(Address function, const std::set<Address>& guarded,
                          std::span<const VariableAccess> accesses) const {
    return std::ranges::any_of(accesses,
                               [&](const VariableAccess& access) {
                                 return access.writes && guarded.contains(access.instruction);
                               }) ||
           std::ranges::any_of(code_.calls_in(function), [&](const auto& call) {
             return guarded.contains(call.instruction) &&
                    reaches_write(code_.callee(call), accesses, max_setup_depth);
           });
  }

  [[nodiscard]] bool has_replaced_itself(const WordChange& change,
                                         std::span<const VariableAccess> accesses) const {
    return module_.code.contains(change.after) &&
           std::ranges::all_of(accesses, [&](const VariableAccess& access) {
             return !access.writes || reaches_write(change.before, {&access, 1}, max_setup_depth);
           });
  }

  /// Whether it is called, and only by calls that pass `test`.
  template <class Test>
  bool is_only_called_by(Address function, Test test) {
    if (std::ranges::count(entries_, function) != 0) return false;
    const auto [known, is_new] = callers_.try_emplace(function);
    if (is_new) known->second = code_.calls_of(function);
    return !known->second.empty() && std::ranges::all_of(known->second, test);
  }

  bool is_setup(Address function, Address instruction, int depth) {
    if (guarded_.contains(instruction)) return true;
    return !guarded_.empty() && depth > 0 && is_only_called_by(function, [&](const auto& call) {
      return is_setup(call.function, call.instruction, depth - 1);
    });
  }

  [[nodiscard]] bool tests(Address function, int depth) const {
    return testers_.contains(function) ||
           (depth > 0 && code_.has_function(function) &&
            std::ranges::any_of(code_.calls_in(function), [&](const auto& call) {
              return tests(code_.callee(call), depth - 1);
            }));
  }

  bool follows_test(Address function, int depth) {
    if (testers_.empty()) return false;
    return tests(function, 2) || (depth > 0 && is_only_called_by(function, [&](const auto& call) {
                                    return follows_test(call.function, depth - 1);
                                  }));
  }

  LibraryCode& code_;
  const Module& module_;
  std::span<const Address> entries_;
  std::set<Address> flags_;
  std::set<Address> guarded_;
  std::set<Address> testers_;
  std::map<Address, std::vector<LibraryCode::Call>> callers_;
};

}  // namespace

void remove_harmless(LibraryCode& code, const Module& module, std::span<const Address> entries,
                     std::vector<WordChange>& changes) {
  SetupJudge judge{code, module, entries};
  for (const WordChange& change : changes) judge.find_guards(change);
  std::erase_if(changes, [&](const WordChange& change) { return judge.is_harmless(change); });
}

bool initializes_from_arguments(LibraryCode& code, Address guard) {
  const std::vector<VariableAccess> accesses = code.accesses_of(guard);
  return std::ranges::any_of(accesses, [&](const VariableAccess& test) {
    if (test.variable != guard || test.size != 1 || !test.reads) return false;
    if (const auto first_time = decide(test.instruction, 0))
      return depends_on_arguments(code, test.function, code.only_after(test.function, *first_time));
    // In unoptimized code, the initializer lies between the next two calls that take the guard.
    std::set<Address> calls;
    for (const VariableAccess& use : accesses) {
      if (use.variable == guard && use.size == 0 && use.instruction > test.instruction)
        calls.insert(use.instruction);
    }
    Range range = code.code_of(test.function);
    if (calls.size() >= 2) range = {*calls.begin(), *std::next(calls.begin())};
    std::set<Address> initializer;
    for (const Instruction& instruction : decode(range)) initializer.insert(instruction.address);
    return depends_on_arguments(code, test.function, initializer);
  });
}

}  // namespace perdure::detail
