#include "runtime/outside/variables/watch_list.hpp"

#include <perdure/detail/step_mark.hpp>
#include <perdure/heap.hpp>

#include <algorithm>
#include <bit>
#include <climits>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "runtime/outside/variables/exemptions.hpp"
#include "runtime/outside/variables/owned_memory.hpp"
#include "runtime/outside/variables/stream_formats.hpp"
#include "runtime/outside/variables/variable_use.hpp"
#include "snapshot/program/effects/declared_variables.hpp"
#include "snapshot/program/effects/variable_effects.hpp"
#include "snapshot/program/program.hpp"

// The bounds of the section that own_code.hpp fills.
extern "C" const perdure::detail::Range __start_perdure_own_code[];
extern "C" const perdure::detail::Range __stop_perdure_own_code[];

namespace perdure::detail {
namespace {

bool overlap(Range one, Range other) { return one.begin < other.end && other.begin < one.end; }

/// Sorts the ranges, and joins those that meet.
void join(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range range : ranges) {
    if (joined.empty() || joined.back().end < range.begin) joined.push_back(range);
    joined.back().end = std::max(joined.back().end, range.end);
  }
  ranges = std::move(joined);
}

/// What this process has learned of its bodies. Its mutex guards all of it.
class Catalog {
 public:
  explicit Catalog(Program& program)
      : program_(program),
        effects_(program.executable(), program.symbols(),
                 {{__start_perdure_own_code, __stop_perdure_own_code},
                  address_of(&go_outside),
                  address_of(&mark_step_function)},
                 [&program](Address function) {
                   const Code* code = program.debug_info().code_at(function);
                   return code != nullptr && code->signature != nullptr &&
                          code->signature->element == nullptr;
                 }) {}

  const WatchList& list_for(std::vector<Address> words) {
    const std::lock_guard lock{mutex_};
    if (const std::uint64_t count = declared_variables().count();
        std::exchange(declared_, count) != count)
      current_.clear();
    for (Address& word : words) {
      const Address root = root_for(word & ~outside_mark);
      word = root != 0 ? root | (word & outside_mark) : 0;
    }
    std::erase(words, 0);
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    const auto known = current_.find(words);
    if (known != current_.end()) return *known->second;
    return *(current_[words] = &lists_.emplace_back(make_list(words)));
  }

  void note_step(Address word) {
    const std::lock_guard lock{mutex_};
    if (root_for(word) != 0 && steps_.insert(word).second) current_.clear();
  }

 private:
  /// 0 for a word that leads to no code and no variable, such as a literal's address.
  Address root_for(Address word) {
    if (const Range variable = effects_.map().at(word); variable.size() != 0) return variable.begin;
    const auto [entry, is_new] = leads_somewhere_.try_emplace(word);
    if (is_new) {
      std::vector<Address> targets;
      effects_.map().add_targets(word, targets);
      entry->second = !targets.empty();
    }
    return entry->second ? word : 0;
  }

  WatchList make_list(const std::vector<Address>& roots) {
    WatchList list;
    list.roots = roots;
    list.map = &effects_.map();
    for (const auto& [variable, touches] : effects_.from(roots, steps_)) {
      for (std::size_t i = 0; i < standard_stream_count; ++i) {
        const auto is_of_it = [&](const Touch& touch) {
          return overlap(touch.bytes, stream_at(i));
        };
        if (std::ranges::any_of(touches, is_of_it)) list.streams |= 1U << i;
      }
      add_watches(variable, touches, list);
    }
    return list;
  }

  void add_watches(Address variable, const std::vector<Touch>& touches, WatchList& list) {
    Watch watch;
    watch.variable = effects_.map().at(variable);
    watch.name = effects_.map().name_at(variable);
    watch.was_changed = &changed_[variable];
    if (program_.executable().variables.contains(Range{variable, variable + sizeof variable}) &&
        is_harmless_class(effects_.map().class_of(peek_word(variable)))) {
      return;
    }
    Watch holder = watch;
    holder.depth = UINT_MAX;
    holder.is_called_outside = std::ranges::none_of(touches, &Touch::is_called_by_body);

    for (const Touch& written : touches) {
      unsigned depths = 0;
      for (const Touch& read : touches) {
        if (overlap(written.bytes, read.bytes)) depths |= written.may_write & read.reads;
      }
      if (depths == 0 && !written.is_called) continue;
      // Without a symbol, a variable seems to run on into its neighbours.
      if (watch.name.empty() && written.bytes == watch.variable && is_declared_object(variable))
        continue;
      for (const Range part : without_exempt(written.bytes, watch.name)) {
        const bool may_own = part.size() >= sizeof(Address) && !points_to_declared(part);
        if (written.is_called && may_own) holder.owners.push_back(part);
        if ((depths & 1) != 0) watch.bytes.push_back(part);
        if (depths > 1 && may_own) watch.owners.push_back(part);
      }
      const bool is_endless = (depths >> Origin::max_depth) != 0;
      watch.depth =
          std::max<unsigned>(watch.depth, is_endless ? UINT_MAX : std::bit_width(depths / 2));
      if ((written.writes & depths) > 1 && written.bytes.size() == sizeof(Address))
        watch.written_through.push_back(written.bytes.begin);
      watch.has_write = watch.has_write || (written.writes & depths) != 0;
    }
    // The facets of a locale are caches, so only which locale is the global one counts.
    if (watch.name.starts_with("std::locale::")) watch.owners = holder.owners = {};
    join(watch.bytes);
    join(watch.owners);
    join(holder.owners);
    if (!holder.owners.empty()) list.holders_of_code.push_back(std::move(holder));
    if (!watch.bytes.empty() || !watch.owners.empty()) list.watches.push_back(std::move(watch));
  }

  /// A reference to an object on the heap is declared by that object's address.
  [[nodiscard]] bool points_to_declared(Range part) const {
    return part.size() == sizeof(Address) && program_.executable().variables.contains(part) &&
           is_declared_object(peek_word(part.begin));
  }

  Program& program_;
  std::mutex mutex_;
  VariableEffects effects_;
  std::set<Address> steps_;
  std::unordered_map<Address, bool> leads_somewhere_;
  std::map<Address, std::atomic<bool>> changed_;
  /// Coroutines keep the lists that they began with.
  std::deque<WatchList> lists_;
  std::map<std::vector<Address>, const WatchList*> current_;
  std::uint64_t declared_ = 0;
};

Catalog& catalog_of(Program& program) {
  static Catalog& catalog = *new Catalog{program};
  return catalog;
}

}  // namespace

const Watch* WatchList::find(Address address) const {
  const auto found = std::ranges::find_if(
      watches, [&](const Watch& watch) { return watch.variable.begin == address; });
  return found != watches.end() ? &*found : nullptr;
}

const WatchList& watch_list_for(Program& program, std::vector<Address> words) {
  Catalog& catalog = catalog_of(program);
  // The functions that a variable holds may name further variables that hold some.
  for (const WatchList* list = &catalog.list_for(std::move(words));;) {
    if (list->holders_of_code.empty()) return *list;
    words = list->roots;
    for (const Watch& holder : list->holders_of_code) {
      OwnedMemory{program, *list->map, holder}.add_targets(words);
    }
    const WatchList* wider = &catalog.list_for(std::move(words));
    if (std::exchange(list, wider)->roots == wider->roots) return *list;
  }
}

const WatchList& widened(Program& program, const WatchList& list, std::vector<Address> words) {
  words.insert(words.end(), list.roots.begin(), list.roots.end());
  const WatchList& wider = catalog_of(program).list_for(std::move(words));
  return wider.roots == list.roots ? list : watch_list_for(program, wider.roots);
}

void mark_step_function(const void* /*function*/) noexcept {}

void note_step_functions(Range closure) {
  Program& program = this_program();
  // Its first word is its virtual table.
  closure.begin += sizeof(Address);
  for_each_word(closure, program.executable().code_and_constants(),
                [&](Address, Address word) { catalog_of(program).note_step(word); });
}

}  // namespace perdure::detail
