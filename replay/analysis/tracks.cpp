#include "replay/analysis/tracks.hpp"

#include <algorithm>
#include <utility>

#include "schema/base/text.hpp"

namespace perdure::detail {

Lane Tracks::place(const Activity& activity) {
  Track& track = track_of(activity);
  auto lane = std::ranges::find_if(track.lanes, [&](const UsedLane& each) {
    return !activity.duration_ns || each.free_from_ns <= activity.start_ns();
  });
  if (lane == track.lanes.end()) {
    lane = track.lanes.insert(lane, {++last_id_, 0});
    const auto count = track.lanes.size();
    listener_.add_lane({track.group_id, lane->id},
                       count == 1 ? track.name : concat(track.name, " (", count, ')'),
                       track.lanes.front().id);
  }
  // Viewers read times as floating point, which may move both a start and an end a little.
  constexpr std::uint64_t gap_ns = 2;
  if (activity.duration_ns) lane->free_from_ns = activity.end_ns + gap_ns;
  return {track.group_id, lane->id};
}

Tracks::Track& Tracks::track_of(const Activity& activity) {
  if (activity.task) return task_track(*activity.task);
  if (const std::uint64_t cookie = activity.owner.cookie; cookie != 0) {
    if (const auto task = survey_.task_ids.find(cookie); task != survey_.task_ids.end())
      return task_track(task->second);
    Track& track = owners_[cookie];
    if (track.group_id == 0) {
      const bool named = activity.type.starts_with("coroutine:") && !activity.name.empty();
      set_up(track, "coroutines", concat(named ? activity.name : "owner", ' ', Hex{cookie}));
    }
    return track;
  }

  const std::uint64_t thread = activity.event == nullptr ? 0 : activity.event->thread_id();
  Track& track = threads_[{activity.trace->index, thread}];
  if (track.group_id == 0) {
    const std::uint64_t pid = survey_.processes[activity.trace->index].pid;
    set_up(track, pid == 0 ? concat("trace ", activity.trace->index) : concat("process ", pid),
           thread == 0 ? "events" : concat("thread ", thread));
  }
  return track;
}

Tracks::Track& Tracks::task_track(std::string_view task) {
  if (const auto found = tasks_.find(task); found != tasks_.end()) return found->second;
  auto& [id, track] = *tasks_.try_emplace(std::string{task}).first;
  const auto name = survey_.task_names.find(id);
  set_up(track, name == survey_.task_names.end() ? "tasks" : "tasks: " + name->second, id);
  return track;
}

void Tracks::set_up(Track& track, const std::string& group, std::string name) {
  const auto [entry, is_new] = groups_.try_emplace(group, last_id_ + 1);
  if (is_new) listener_.add_group(++last_id_, group);
  track.group_id = entry->second;
  track.name = std::move(name);
}

}  // namespace perdure::detail
