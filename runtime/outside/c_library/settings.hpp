#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "snapshot/model/address.hpp"

namespace perdure::v1 {
class CLibraryUse;
}

namespace perdure::detail {

class Offences;
class Program;

/// Something that a call of the C library changes for all of a process or thread.
struct Setting {
  enum class Kind : std::uint8_t {
    // A resume can compare these, which are in the order of `v1::RequiredSetting::Kind`.
    directory,
    variable,
    locale,
    cpp_locale,
    file_mask,
    signal_action,
    // These have values that mean nothing to another process.
    environment,
    standard_descriptor,
    signal_mask,
    thread_locale,
    thread_value,
    hdf5_error_handler,
    // These are only there or not, and have the value "" while they are not.
    stream_buffer,
    interval_timer,
    child,
    timer,
    thread_key,
    exit_handler,
    search_table,
    option_scan,
    partial_character,
  };

  Kind kind = Kind::directory;
  /// Which one of its kind, such as a signal's number or an environment variable's name.
  std::uint64_t number = 0;
  std::string name = {};

  /// Text that is equal whenever the setting is, as the calling thread has it now. Empty if the
  /// system does not tell.
  [[nodiscard]] std::optional<std::string> value() const;

  friend auto operator<=>(const Setting&, const Setting&) = default;
};

/// The settings that one coroutine has set, and not set back.
class Settings {
 public:
  struct Change {
    std::string before;
    std::string after;
    /// The return address of the call that first set it.
    Address site = 0;
    /// That call changed nothing, so the coroutine goes by a value that the process gave.
    bool is_required = false;
  };

  void note(const Setting& setting, std::string before, std::string after, Address site);
  /// As `note`, if the coroutine has set it before. Any code may undo what the coroutine did.
  void update(const Setting& setting, std::string after);
  void forget(const Setting& setting) { changes_.erase(setting); }

  /// Refuses each that is still changed, and records each that is required.
  void save(Program& program, v1::CLibraryUse& saved, Offences& offences) const;
  void restore(Program& program, const v1::CLibraryUse& saved, bool checks);

 private:
  std::map<Setting, Change> changes_;
};

}  // namespace perdure::detail
