#include "runtime/outside/variables/variable_use.hpp"

#include <perdure/v1/variable_use.pb.h>
#include <perdure/detail/body.hpp>

#include <string_view>
#include <typeinfo>

#include "runtime/memory/heap.hpp"
#include "runtime/outside/variables/owned_memory.hpp"
#include "runtime/outside/variables/stream_formats.hpp"
#include "runtime/outside/variables/watcher.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

struct VariableUse::Streams : StreamFormats {
  using StreamFormats::StreamFormats;
};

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

/// Those of a new body, and of the blocks that its captures and arguments have.
std::vector<Address> words_into_executable(const Program& program, Range root, Heap& heap) {
  std::vector<Address> words;
  const auto add_from = [&](Range range) {
    for_each_word(range, program.executable().memory, [&](Address, Address word) {
      if (words.empty() || words.back() != word) words.push_back(word);
    });
  };
  add_from(root);
  if (heap.used_bytes() == 0) return words;
  Image image;
  heap.describe(image);
  for (const Block& block : image.blocks) add_from(block.range());
  return words;
}

/// Such a coroutine can be neither saved nor re-executed.
bool is_unpinned_coroutine(const Program& program, Range root) {
  if (program.not_pinned_because().empty()) return false;
  const BodyBase& body = *pointer_to<BodyBase>(root.begin);
  return std::string_view{typeid(body).name()}.starts_with("N7perdure6detail4BodyI");
}

}  // namespace

VariableUse::VariableUse() = default;
VariableUse::~VariableUse() = default;

void VariableUse::begin(Program& program, Range root, Heap& heap) {
  if (list_ == nullptr && !is_unpinned_coroutine(program, root))
    adopt(watch_list_for(program, words_into_executable(program, root, heap)));
  if (watcher_ != nullptr) watcher_->set_heap(heap);
}

void VariableUse::adopt(const WatchList& list) {
  list_ = &list;
  if (!list.watches.empty()) watcher_ = std::make_unique<Watcher>(this_program(), list);
  if (list.streams != 0) streams_ = std::make_unique<Streams>(list.streams);
}

void VariableUse::enter_watched() noexcept { watcher_->enter(); }
void VariableUse::leave_watched() noexcept { watcher_->leave(); }

void VariableUse::save(Program& program, Image& image, v1::VariableUse& saved) {
  if (list_ == nullptr) return;
  saved.mutable_roots()->Add(list_->roots.begin(), list_->roots.end());
  if (streams_ != nullptr) streams_->save(saved, image.offences);
  if (watcher_ == nullptr) return;

  watcher_->settle();
  const WatchList* latest = nullptr;
  for (std::size_t i = 0; i < list_->watches.size(); ++i) {
    const Watch& watch = list_->watches[i];
    const Watcher::State& state = watcher_->states()[i];
    if (!state.is_changed && !state.is_lost) {
      if (!watch.has_write || !watcher_->has_looked()) continue;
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
    image.offences.push_back(concat("`", image.name, "` has changed ", describe(program, watch),
                                    " and may read it again, but no snapshot holds it; ",
                                    remedy_for(watch)));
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
