#include "snapshot/program/debug/dropped_variables.hpp"

#include <dwarf.h>

#include <algorithm>
#include <set>
#include <utility>

#include "snapshot/program/debug/names.hpp"

namespace perdure::detail::debug {
namespace {

bool is_guard_name(std::string_view name) {
  return name == "lock_guard" || name == "scoped_lock" || name == "unique_lock" ||
         name == "shared_lock";
}

class DroppedVariables {
 public:
  DroppedVariables(const Die& instance, Position call) : call_(call.line, call.column) {
    read_instance(instance);
  }

  std::vector<Die> list(const Die& function) && {
    add_block(function, true);
    return std::move(found_);
  }

 private:
  /// A line and a column.
  using Point = std::pair<std::uint64_t, std::uint64_t>;

  void read_instance(const Die& scope) {
    for (const Die& child : scope.children()) {
      const int tag = child.tag();
      if (tag == DW_TAG_lexical_block) read_instance(child);
      if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
        listed_.insert(child.origin().id());
      }
      if (tag == DW_TAG_inlined_subroutine && child.name().starts_with('~') &&
          is_guard_name(stem_of(child.name()))) {
        const Position at = call_position(child);
        unlocks_.emplace(at.line, at.column);
      }
    }
  }

  // Returns the last point that is known to be in `block`. Only a lock's guard shows where a block
  // ends: its inlined destructor is called from the closing brace.
  Point add_block(const Die& block, bool is_function) {
    const std::size_t earlier = found_.size();
    Point last;
    bool has_guard = false;
    for (const Die& child : block.children()) {
      const int tag = child.tag();
      if (tag == DW_TAG_lexical_block) last = std::max(last, add_block(child, false));
      if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) || child.is_declaration() ||
          child.attribute(DW_AT_location)) {
        continue;
      }
      const Position at = declaration_position(child);
      const Point declared{at.line, at.column};
      last = std::max(last, declared);
      has_guard |= is_guard_name(stem_of(child.type().name()));
      if (declared <= call_ && !listed_.contains(child.id())) found_.push_back(child);
    }
    if (!has_guard || is_function) return last;

    // The next one, unless a block in this one has no code and has taken it for its own.
    auto end = unlocks_.upper_bound(last);
    if (end == unlocks_.end()) end = unlocks_.find(last);
    if (end == unlocks_.end() || *end < call_) found_.resize(earlier);
    return end == unlocks_.end() ? last : *end;
  }

  Point call_;
  std::set<Address> listed_;
  std::set<Point> unlocks_;
  std::vector<Die> found_;
};

}  // namespace

std::vector<Die> dropped_variables(const Die& instance, Position call) {
  const Die abstract = instance.reference(DW_AT_abstract_origin);
  return abstract ? DroppedVariables{instance, call}.list(abstract) : std::vector<Die>{};
}

}  // namespace perdure::detail::debug
