#include "runtime/coroutine/externals.hpp"

#include <boost/core/demangle.hpp>

#include <map>
#include <mutex>
#include <shared_mutex>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/outside/libraries/library_use.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

struct Entry {
  ExternalKey key;
  /// The mangled name of the object's type.
  std::string type;
  ErasedObject object;
};

/// No serializer or destructor runs under the mutex, since they are the program's own code.
struct Registry {
  std::shared_mutex mutex;
  std::map<std::string, ErasedSerializer> serializers;
  std::map<ExternalKey, Entry> entries;
};

Registry& registry() {
  static Registry& registry = *new Registry;
  return registry;
}

void insert(const Entry& entry) {
  const std::unique_lock lock{registry().mutex};
  registry().entries.emplace(entry.key, entry);
}

std::vector<Entry> entries_of(std::uint64_t owner_cookie) {
  std::vector<Entry> owned;
  const std::shared_lock lock{registry().mutex};
  const auto& entries = registry().entries;
  for (auto at = entries.lower_bound({owner_cookie, 0});
       at != entries.end() && at->first.owner_cookie == owner_cookie; ++at) {
    owned.push_back(at->second);
  }
  return owned;
}

ErasedSerializer serializer_of(const std::string& type, Errc otherwise) {
  const std::shared_lock lock{registry().mutex};
  const auto found = registry().serializers.find(type);
  if (found == registry().serializers.end()) {
    const std::string name = boost::core::demangle(type.c_str());
    fail(otherwise, "it holds an External<", name, ">, which has no serializer in this process; ",
         "call perdure::register_serializer<", name, "> first");
  }
  return found->second;
}

}  // namespace

void add_serializer(const std::type_info& type, ErasedSerializer serializer) {
  const std::unique_lock lock{registry().mutex};
  std::swap(registry().serializers[type.name()], serializer);
}

ExternalKey add_external(const std::type_info& type, ErasedObject object) {
  const Fiber* fiber = this_thread.running;
  const ExternalKey key{fiber != nullptr ? fiber->owner().cookie : 0, random_word()};
  insert({key, type.name(), std::move(object)});
  return key;
}

void* find_external(ExternalKey key) {
  const std::shared_lock lock{registry().mutex};
  const auto found = registry().entries.find(key);
  if (found == registry().entries.end()) {
    fail(Errc::invalid_state,
         "this External has no object: it was moved from, or its coroutine is gone");
  }
  LibraryUse::use_external(found->second.object.get());
  return found->second.object.get();
}

void remove_external(ExternalKey key) noexcept {
  if (key == ExternalKey{}) return;
  const ProcessHeapScope process_heap;
  std::unique_lock lock{registry().mutex};
  const auto removed = registry().entries.extract(key);
  lock.unlock();
  if (removed) LibraryUse::forget_external(removed.mapped().object.get());
}

std::vector<SavedExternal> save_externals(std::uint64_t owner_cookie) {
  std::vector<SavedExternal> saved;
  for (const Entry& entry : entries_of(owner_cookie)) {
    const auto serializer = serializer_of(entry.type, Errc::snapshot_refused);
    saved.push_back({entry.key.id, entry.type, serializer.save(entry.object)});
  }
  return saved;
}

void drop_externals(std::uint64_t owner_cookie) noexcept {
  const ProcessHeapScope process_heap;
  for (const Entry& entry : entries_of(owner_cookie)) remove_external(entry.key);
}

void load_externals(const Description& saved) {
  for (const SavedExternal& external : saved.externals) {
    ErasedObject object = serializer_of(external.type, Errc::resume_refused).load(external.data);
    if (object == nullptr) {
      fail(Errc::resume_refused, "the serializer of ", boost::core::demangle(external.type.c_str()),
           " loaded no object");
    }
    insert({{saved.owner.cookie, external.id}, external.type, std::move(object)});
  }
}

void confirm_externals(std::uint64_t owner_cookie) {
  for (const Entry& entry : entries_of(owner_cookie)) {
    serializer_of(entry.type, Errc::resume_refused).resumed(entry.object);
  }
}

}  // namespace perdure::detail
