#pragma once

// The C library's two random generators, which perdure defines for the whole process so that it
// sees shared libraries' calls too. A coroutine draws from the process's, like any other code. A
// resumed one goes on in a copy, and leaves the new process's alone until it sets a seed.

#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "snapshot/model/address.hpp"

namespace perdure::v1 {
class CLibraryUse;
}

namespace perdure::detail {

class Offences;

/// What is behind `rand` and `random`. It points into itself, so it is copied through its bytes.
class RandState {
 public:
  static constexpr std::string_view name = "`rand`";

  constexpr RandState() = default;
  RandState(const RandState&) = delete;
  RandState& operator=(const RandState&) = delete;

  random_data* data();
  /// Empty while `initstate` or `setstate` has put a table of the user's in the place of this one.
  [[nodiscard]] std::string bytes();
  /// Returns false unless they have the size of what `bytes` gives.
  bool assign(std::string_view bytes);

 private:
  random_data data_{};
  /// A header, and the words.
  std::array<std::int32_t, 32> table_{};
};

/// What is behind `drand48` and its family.
class Drand48State {
 public:
  static constexpr std::string_view name = "`drand48`";

  drand48_data* data() { return &data_; }
  [[nodiscard]] std::string bytes() const;
  bool assign(std::string_view bytes);

 private:
  // Set up already, so that `erand48` only reads it.
  drand48_data data_{.__x = {}, .__old_x = {}, .__c = 0xb, .__init = 1, .__a = 0x5deece66d};
};

/// One coroutine's use of one generator.
template <class State>
struct SequenceUse {
  /// The return address of its first call, or 0.
  Address site = 0;
  /// That call set the seed.
  bool is_seeded = false;
  /// Other code has used the generator between two of the coroutine's calls.
  bool is_shared = false;
  /// How often the process's generator had been used at the coroutine's last call or resume.
  std::uint64_t uses_seen = 0;
  std::optional<State> carried;
};

struct RandomSequences {
  SequenceUse<RandState> rand;
  SequenceUse<Drand48State> drand48;

  void save(v1::CLibraryUse& saved, Offences& offences);
  void restore(const v1::CLibraryUse& saved);
  void check_rerun(Offences& offences) const;
};

}  // namespace perdure::detail
