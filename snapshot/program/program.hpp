#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "snapshot/model/image.hpp"
#include "snapshot/program/debug/debug_info.hpp"
#include "snapshot/program/elf/module.hpp"
#include "snapshot/program/type_facts.hpp"

namespace perdure {
class SnapshotKeys;
}

namespace perdure::detail {

class Imports;
class Initializers;
class LazyUses;
class Liveness;
class MachineCode;
class FrameRules;
class Symbols;

/// The running executable and its libraries, with all that has been learned of them. Each part is
/// read when it is first asked for, and what it hands out lasts as long as the program.
/// Thread-safe.
class Program : public LoadedModules {
 public:
  Program();

  [[nodiscard]] const std::string& build_id() const { return executable().build_id; }
  /// Why its addresses may differ from process to process, or empty if it is pinned.
  [[nodiscard]] std::string_view not_pinned_because() const { return not_pinned_because_; }
  /// Throws `Errc::not_pinned` unless it is. `operation` completes "cannot ...".
  void require_pinned(std::string_view operation) const;

  /// A key that only someone who can read the executable has. It is derived from the code and
  /// constants as they are loaded, so stripping, replacing or deleting the file does not change it.
  const SnapshotKeys& key();
  const Symbols& symbols();
  const Imports& imports();
  debug::DebugInfo& debug_info();
  const TypeFacts& facts_of(const Type& type);
  MachineCode& code();
  Liveness& liveness();
  /// Shared, with all that it has worked out, for as long as no more initializers complete.
  std::shared_ptr<LazyUses> lazy_uses(std::span<const Initialization> completed);
  /// As `unwind_stack`.
  std::vector<Frame> unwind(const Image& image);

 private:
  template <class Part>
  struct Lazy {
    std::once_flag once;
    std::shared_ptr<Part> part;

    template <class... Arguments>
    Part& get(Arguments&... arguments) {
      std::call_once(once, [&] { part = std::make_shared<Part>(arguments...); });
      return *part;
    }
  };
  struct Key;

  std::string_view not_pinned_because_;
  Lazy<Key> key_;
  Lazy<Symbols> symbols_;
  Lazy<Imports> imports_;
  Lazy<debug::DebugInfo> debug_info_;
  Lazy<FrameRules> frame_rules_;
  Lazy<MachineCode> code_;
  Lazy<Liveness> liveness_;
  Lazy<Initializers> initializers_;
  /// The lock of the machine code guards these two.
  std::shared_ptr<LazyUses> lazy_uses_;
  std::size_t completed_count_ = 0;
  std::shared_mutex facts_mutex_;
  std::unordered_map<const Type*, TypeFacts> facts_;
};

/// The process's one instance. It is never destroyed, so that a static's destructor can take a
/// snapshot. The runtime calls this, and passes the result to whatever it needs of snapshot/.
Program& this_program();

}  // namespace perdure::detail
