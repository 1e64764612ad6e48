#include "runtime/trace/registry.hpp"

#include <perdure/detail/facility_handle.hpp>

#include <pthread.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "runtime/memory/observers.hpp"
#include "runtime/trace/recording.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

/// For the rest of the metadata, the control events, and the digits of every event type's id.
constexpr std::size_t metadata_reserve_bytes = 32 * 1024;

struct Declarations {
  /// By the declarations of their event types, which start with the facility's name.
  std::map<std::string, DeclaredFacility> facilities;
  std::size_t next_id = static_cast<std::size_t>(ReservedIds::none);
  std::size_t metadata_bytes = metadata_reserve_bytes;
};

constinit std::mutex registry_mutex;
constinit Declarations* declared = nullptr;

std::string declarations_text(const Facility& facility) {
  return metadata_text({.clock = {}, .events = facility.events}).substr(metadata_text({}).size());
}

bool is_switched_on(std::string_view name) {
  for (const auto& [text, facility] : declared->facilities) {
    if (facility.description.name == name) return facility.on;
  }
  return name != allocation_facility_name;
}

}  // namespace

FacilityRegistry::FacilityRegistry() : lock_(registry_mutex) {
  if (declared != nullptr) return;
  declared = new Declarations;
  const auto unlock = [] { registry_mutex.unlock(); };
  pthread_atfork([] { registry_mutex.lock(); }, unlock, unlock);
}

const DeclaredFacility& FacilityRegistry::declare(Facility facility, bool has_ids) {
  std::string text = declarations_text(facility);
  if (const auto same = declared->facilities.find(text); same != declared->facilities.end()) {
    return same->second;
  }
  if (declared->metadata_bytes + text.size() > max_metadata_text_bytes) {
    fail(Errc::limit_exceeded, "the descriptions of a process's event types may take 16 MiB");
  }
  if (!has_ids) {
    if (declared->next_id + facility.events.size() > max_event_types) {
      fail(Errc::limit_exceeded, "a process may declare ",
           max_event_types - static_cast<std::size_t>(ReservedIds::none), " event types");
    }
    for (EventDescription& event : facility.events) event.id = declared->next_id++;
  }
  declared->metadata_bytes += text.size();

  const bool on = is_switched_on(facility.name);
  const DeclaredFacility& added =
      declared->facilities.try_emplace(std::move(text), std::move(facility), on).first->second;
  if (Recording* recording = active_recording; recording != nullptr && on) {
    recording->use(added.description);
  }
  return added;
}

bool FacilityRegistry::switch_facility(std::string_view name, bool on) {
  std::vector<DeclaredFacility*> versions;
  std::set<std::string_view> names;
  for (auto& [text, facility] : declared->facilities) {
    if (facility.description.name == name) versions.push_back(&facility);
    names.insert(facility.description.name);
  }
  if (versions.empty()) {
    std::string list;
    for (const std::string_view known : names) list += concat(list.empty() ? "" : ", ", known);
    fail(Errc::invalid_argument, "cannot switch the trace facility `", printable(name),
         "`: this process has declared only ", list);
  }
  if (versions.front()->on == on) return on;

  // The trace says that a facility is on before its events, and that it is off after them.
  Recording* recording = active_recording;
  if (recording != nullptr && on) {
    for (const DeclaredFacility* version : versions) recording->use(version->description);
    recording->note_switch(name, on);
  }
  for (DeclaredFacility* version : versions) version->on = on;
  if (recording != nullptr && !on) recording->note_switch(name, on);
  route_allocation_spans();
  return !on;
}

std::vector<const Facility*> FacilityRegistry::switched_on() const {
  std::vector<const Facility*> on;
  for (const auto& [text, facility] : declared->facilities) {
    if (facility.on) on.push_back(&facility.description);
  }
  std::ranges::sort(on, {}, [](const Facility* facility) { return facility->events.front().id; });
  return on;
}

void FacilityRegistry::route_allocation_spans() const {
  if (tracing() && is_switched_on(allocation_facility_name)) {
    add_span_consumer(SpanConsumer::trace);
  } else {
    remove_span_consumer(SpanConsumer::trace);
  }
}

}  // namespace perdure::detail
