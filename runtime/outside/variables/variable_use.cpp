#include "runtime/outside/variables/variable_use.hpp"

#include <perdure/v1/variable_use.pb.h>
#include <perdure/detail/body.hpp>

#include <algorithm>
#include <string_view>
#include <typeinfo>

#include "runtime/memory/context.hpp"
#include "runtime/outside/variables/held_words.hpp"
#include "runtime/outside/variables/owned_memory.hpp"
#include "runtime/outside/variables/stream_formats.hpp"
#include "runtime/outside/variables/watcher.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

struct VariableUse::Streams : StreamFormats {};

namespace {

std::string describe(const Program& program, const Watch& watch) {
  const Range of_threads = program.executable().thread_variables;
  const bool is_of_thread = of_threads.contains(watch.variable.begin);
  const char* kind = is_of_thread ? "the thread_local" : "the variable";
  if (!watch.name.empty()) return concat(kind, " `", watch.name, "`");
  return concat(
      kind, " at ",
      Hex{watch.variable.begin - (is_of_thread ? of_threads.begin : program.executable().bias)},
      " of this stripped executable");
}

std::string remedy_for(const Watch& watch) {
  return concat(
      "keep that state in a local variable, use it only in steps or inside perdure::outside, or, "
      "if no result depends on it, declare it with perdure::process_variable",
      watch.name.empty() ? ""
                         : concat(" or perdure::process_variable_named(\"", watch.name, "\")"));
}

std::string change_offence(const Program& program, const std::string& name, const Watch& watch) {
  if (!watch.owners.empty() && !has_readable_malloc()) {
    return concat("`", name, "` may have changed ", describe(program, watch),
                  " and may read it again, but what that owns can be compared only under the C "
                  "library's own malloc; ",
                  remedy_for(watch));
  }
  return concat("`", name, "` has changed ", describe(program, watch),
                " and may read it again, but no snapshot holds it; ", remedy_for(watch));
}

std::string_view type_of_body(Range root) {
  const BodyBase& body = *pointer_to<BodyBase>(root.begin);
  return typeid(body).name();
}

bool is_task(Range root) { return !type_of_body(root).starts_with("N7perdure6detail4BodyI"); }

/// A coroutine of an unpinned program can be neither saved nor re-executed. The one that carries
/// the functions of `check_resumes` calls none of them.
bool needs_no_watch(const Program& program, Range root) {
  return !is_task(root) &&
         (!program.not_pinned_because().empty() ||
          type_of_body(root).starts_with("N7perdure6detail4BodyImvvZNS0_5carryI"));
}

}  // namespace

VariableUse::VariableUse() = default;
VariableUse::~VariableUse() = default;

void VariableUse::begin(Program& program, Range root, Heap& heap) {
  if (list_ == nullptr && !needs_no_watch(program, root))
    adopt(watch_list_for(program, words_of_body(program.executable().memory, root, heap)));
  if (watcher_ == nullptr) return;
  watcher_->set_heap(heap);
  if (is_task(root)) watcher_->set_task();
}

void VariableUse::receive(Program& program, Range value, const Heap& heap) {
  if (list_ == nullptr) return;
  widen(words_of_value(program.executable().memory, value, heap), false);
  if (watcher_ != nullptr) watcher_->set_heap(heap);
}

void VariableUse::adopt(const WatchList& list) {
  list_ = &list;
  if (watcher_ == nullptr && !(list.watches.empty() && list.holders_of_code.empty()))
    watcher_ = std::make_unique<Watcher>(this_program(), list);
  if (list.streams == 0) return;
  if (streams_ == nullptr) streams_ = std::make_unique<Streams>();
  streams_->add(list.streams);
}

void VariableUse::widen(std::vector<Address> words, bool may_have_run) {
  std::erase_if(words, [&](Address word) { return std::ranges::binary_search(followed_, word); });
  if (words.empty()) return;
  const WatchList& wider = widened(this_program(), *list_, words);
  followed_.insert(followed_.end(), words.begin(), words.end());
  std::ranges::sort(followed_);
  if (&wider == list_) return;
  if (watcher_ != nullptr) watcher_->change_list(wider, may_have_run);
  adopt(wider);
}

// The program may store a callback at any time.
void VariableUse::follow_holders() {
  if (list_->holders_of_code.empty()) return;
  const ProcessHeapScope process_heap;
  widen(watcher_->targets_of_holders(), watcher_->has_spanned_stretches());
}

void VariableUse::enter_watched() noexcept {
  if (streams_ != nullptr) streams_->enter();
  if (watcher_ == nullptr) return;
  if (!watcher_->is_open()) follow_holders();
  watcher_->enter();
}

void VariableUse::leave_watched() noexcept {
  if (watcher_ != nullptr) watcher_->leave();
  if (streams_ != nullptr) streams_->leave();
}

void VariableUse::save(Program& program, Image& image, v1::VariableUse& saved) {
  if (list_ == nullptr) return;
  if (watcher_ != nullptr && watcher_->has_spanned_stretches()) follow_holders();
  saved.mutable_roots()->Add(list_->roots.begin(), list_->roots.end());
  if (streams_ != nullptr) streams_->save(saved, image.offences);
  if (watcher_ == nullptr) return;

  watcher_->settle();
  const WatchList* latest = nullptr;
  for (std::size_t i = 0; i < list_->watches.size(); ++i) {
    const Watch& watch = list_->watches[i];
    const Watcher::State& state = watcher_->states()[i];
    if (!state.is_changed && !state.is_lost) {
      // Without a name it may be the standard library's, which differs from process to process.
      if (!watch.has_write || !watcher_->has_looked() || watch.name.empty()) continue;
      v1::WrittenVariable& written = *saved.add_written();
      written.set_address(watch.variable.begin);
      written.set_digest(state.seen);
      written.set_was_changed(*watch.was_changed);
      continue;
    }
    // It may have been declared since the coroutine began, or have proved to be a step's.
    if (latest == nullptr) latest = &watch_list_for(program, list_->roots);
    if (latest->find(watch.variable.begin) == nullptr) continue;
    saved.add_changed(watch.variable.begin);
    image.offences.push_back(change_offence(program, image.name, watch));
  }
}

void VariableUse::restore(Program& program, const v1::VariableUse& saved, bool checks) {
  std::vector<Address> roots{saved.roots().begin(), saved.roots().end()};
  std::erase_if(roots, [&](Address root) { return !program.executable().memory.contains(root); });
  adopt(watch_list_for(program, std::move(roots)));

  // A coroutine that stores what another has already stored changes nothing that can be seen.
  for (const v1::WrittenVariable& written : saved.written()) {
    const Watch* watch = list_->find(written.address());
    if (!checks || watch == nullptr || !(written.was_changed() || *watch->was_changed)) continue;
    if (OwnedMemory{program, *list_->map, *watch}.digest().hash == written.digest()) continue;
    fail(Errc::resume_refused, "it may write and read ", describe(program, *watch),
         ", which a coroutine has changed, and which is not as it was at the snapshot; ",
         remedy_for(*watch));
  }
  for (const Address variable : saved.changed()) {
    if (const Watch* watch = list_->find(variable))
      watcher_->states()[static_cast<std::size_t>(watch - list_->watches.data())].is_lost = true;
  }
  if (streams_ != nullptr) streams_->restore(saved);
}

}  // namespace perdure::detail
