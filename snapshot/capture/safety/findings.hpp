#pragma once

#include <map>
#include <set>
#include <string>

#include "snapshot/capture/safety/offences.hpp"
#include "snapshot/capture/safety/process_memory.hpp"
#include "snapshot/capture/safety/required_statics.hpp"
#include "snapshot/capture/safety/word_use.hpp"

namespace perdure::detail {

/// Decides what becomes of each address that a coroutine holds: a refusal, a static that the
/// resuming process must have initialized, a trap, or nothing.
class Findings {
 public:
  /// Names what holds an address, by a function that is called only if the name is needed. It is
  /// made for every block, and only refers to the function.
  class Subject {
   public:
    template <class Name>
    // NOLINTNEXTLINE(google-explicit-constructor): it stands for its function.
    Subject(const Name& name)
        : name_(&name), call_([](const void* erased) -> std::string {
            return (*static_cast<const Name*>(erased))();
          }) {}

    std::string operator()() const { return call_(name_); }

   private:
    const void* name_;
    std::string (*call_)(const void*);
  };

  /// Every word that may matter, and few others. The test has no branch to mispredict.
  struct Candidates {
    Range executable;
    Range coroutine_area;

    [[nodiscard]] bool contains(std::uint64_t value) const {
      return int{zones.contains(value)} + int{executable.contains(value)} +
                 int{coroutine_area.contains(value)} !=
             0;
    }
  };

  /// Without `refuses`, what would be refused becomes a trap.
  Findings(Program& program, const Image& image, bool refuses)
      : program_(program),
        image_(image),
        memory_(program, image),
        statics_(program, image),
        refuses_(refuses) {}

  [[nodiscard]] bool refuses() const { return refuses_; }
  [[nodiscard]] Candidates candidates() const { return candidates_; }

  /// Whether `add` could make anything of a value that a type says is a pointer.
  bool matters_as_pointer(Address value) {
    return statics_.lacks(value) || memory_.is_foreign_pointer(value);
  }
  /// The same for a word of unknown type.
  bool matters_as_word(std::uint64_t value) { return statics_.lacks(value) || is_foreign(value); }
  bool is_foreign(std::uint64_t value) {
    return plausible_addresses.contains(value) && memory_.is_foreign_word(value);
  }

  /// Takes a value that matters. It is an offence if it is foreign and likely to be used, unless
  /// another holder of it is one already.
  void add(Address value, WordUse use, const Subject& subject);
  /// Takes a pointer that matters in a live variable. A foreign one is an offence whoever else
  /// holds it.
  void add_variable(Address value, const Subject& subject);
  /// Adds the words of `bytes` that matter.
  void add_words(Range bytes, WordUse use, const Subject& subject);
  /// Takes a foreign value that is probably never used. Its trap has a name, and is not required.
  void add_unlikely(Address value, const Subject& subject);
  /// Adds the unaligned words of `bytes` that are foreign, if `bytes` are few.
  void add_unaligned_words(Range bytes, const Subject& subject);
  /// Adds the unaligned words of `bytes` that matter, where a packed struct may have pointers.
  void add_packed_words(Range bytes, const Subject& subject);
  void add_code(const Registers& registers) { statics_.add_code(registers); }

  /// Takes the foreign value of the `tm_zone` at `at`.
  void add_zone(Address at, Address value, const Subject& subject);

  /// `handle` is an address or number that the offence accounts for, or 0.
  void add_offence(std::string offence, std::uint64_t handle = 0);
  /// Notes that some offence accounts for `handle`.
  void account_for(std::uint64_t handle) { refused_.insert(handle); }
  [[nodiscard]] bool is_accounted_for(std::uint64_t handle) const {
    return refused_.contains(handle);
  }

  /// Throws `Errc::snapshot_refused` if there are offences, here or in the image.
  ResumeConditions take();

 private:
  void add_trap(Address value, WordUse use, const Subject& subject);
  [[nodiscard]] bool is_near_refused(Address value) const;
  std::string cause_of(Address value, const Subject& subject);

  Program& program_;
  const Image& image_;
  Candidates candidates_{program_.executable().memory, image_.coroutine_area};
  ProcessMemory memory_;
  RequiredStatics statics_;
  std::map<Address, TrapPage> traps_;
  std::vector<ZoneName> zones_;
  Offences offences_;
  std::set<std::uint64_t> refused_;
  std::size_t leftover_count_ = 0;
  std::uint64_t unaligned_bytes_searched_ = 0;
  bool refuses_;
};

}  // namespace perdure::detail
