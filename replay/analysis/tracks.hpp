#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "replay/analysis/activities.hpp"
#include "replay/analysis/survey.hpp"

namespace perdure::detail {

/// A row of a timeline viewer. Its slices never overlap, since viewers drop those that do.
struct Lane {
  /// Groups and lanes are numbered together, from 1.
  std::uint32_t group_id = 0;
  std::uint32_t id = 0;
};

/// Gives each activity a lane. A task has a track, in a group with the tasks of the same name, and
/// so has any other owner, and each thread for what has no owner. A track has as many lanes as its
/// activities need.
class Tracks {
 public:
  /// Told of each group and lane before its first use.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void add_group(std::uint32_t id, const std::string& name) = 0;
    /// The lanes of one track have the same `order`.
    virtual void add_lane(Lane lane, const std::string& name, std::uint32_t order) = 0;
  };

  Tracks(const Survey& survey, Listener& listener) : survey_(survey), listener_(listener) {}

  /// Activities must come in the order of their ends.
  Lane place(const Activity& activity);

 private:
  struct UsedLane {
    std::uint32_t id;
    std::uint64_t free_from_ns;
  };
  struct Track {
    std::string name;
    std::uint32_t group_id = 0;
    std::vector<UsedLane> lanes;
  };

  Track& track_of(const Activity& activity);
  Track& task_track(std::string_view task);
  void set_up(Track& track, const std::string& group, std::string name);

  const Survey& survey_;
  Listener& listener_;
  std::uint32_t last_id_ = 0;
  std::map<std::string, std::uint32_t> groups_;
  std::map<std::string, Track, std::less<>> tasks_;
  std::map<std::uint64_t, Track> owners_;
  /// By trace and thread.
  std::map<std::pair<std::size_t, std::uint64_t>, Track> threads_;
};

}  // namespace perdure::detail
