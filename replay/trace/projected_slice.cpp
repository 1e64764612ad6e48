#include "replay/trace/projected_slice.hpp"

#include <algorithm>
#include <future>
#include <memory>
#include <numeric>
#include <span>
#include <thread>

namespace perdure::detail {
namespace {

/// One event type's part in a slice.
struct ProjectedType {
  /// Null if the type lacks a field, as an older version of its facility may.
  std::unique_ptr<EventProjection> projection;
  bool has_events = false;
};

/// In a large translation unit, GCC would inline too little of this loop. What it calls from other
/// files is `noinline`, or else flattening would take minutes to compile.
[[gnu::flatten, gnu::noinline]] void project_events(replay::Reader& reader,
                                                    std::span<ProjectedType> by_type,
                                                    std::uint64_t origin_ns,
                                                    ProjectedSlice& slice) {
  ClampedLatencies before_origin;
  while (const replay::Event* event = reader.next()) {
    ProjectedType& type = by_type[event->type().index];
    type.has_events = true;
    // Entities keep their numbers whatever the origin, so earlier events are projected too.
    const bool is_early = event->unix_ns() < origin_ns;
    CompactEvent compact;
    if (!type.projection ||
        !type.projection->project(*event, compact, is_early ? before_origin : slice.clamped)) {
      ++slice.field_missing;
    } else if (is_early) {
      ++slice.before_origin;
    } else {
      ++slice.events;
      slice.first_ns = std::min(slice.first_ns, compact.ts_ns);
      slice.last_ns = std::max(slice.last_ns, compact.ts_ns);
      slice.spool.add(compact);
    }
  }
}

ProjectedSlice project_slice(const replay::TraceSet& traces,
                             const std::vector<const replay::EventType*>& types,
                             const ProjectionOptions& options, replay::ReadOptions selection) {
  ProjectedSlice slice;
  std::vector<ProjectedType> by_type(traces.event_types().size());
  std::size_t unsuited = 0;
  for (const replay::EventType* type : types) {
    try {
      by_type[type->index].projection =
          std::make_unique<EventProjection>(rule_for(type->name, options), *type, slice.entities);
    } catch (const Error&) {
      if (++unsuited == types.size()) throw;
    }
  }

  selection.types = types;
  selection.defer_damage = true;
  replay::Reader reader{traces, std::move(selection)};
  project_events(reader, by_type, options.origin_ns.value_or(0), slice);
  slice.damage = reader.damage();
  for (const replay::EventType* type : types) {
    if (by_type[type->index].has_events) {
      slice.event_kinds.insert(rule_for(type->name, options).event_kind);
    }
  }
  return slice;
}

/// Takes each tracefile to fill at an even rate.
double bytes_before(const replay::TraceSet& traces, std::uint64_t unix_ns) {
  double bytes = 0;
  for (const replay::Trace* trace : traces.traces()) {
    for (const replay::Tracefile& file : trace->tracefiles) {
      if (unix_ns <= file.begin_ns) continue;
      const auto elapsed = static_cast<double>(unix_ns - file.begin_ns);
      const auto length = static_cast<double>(file.end_ns - file.begin_ns);
      bytes += static_cast<double>(file.bytes) * elapsed / std::max(elapsed, length);
    }
  }
  return bytes;
}

/// The times at which slices of about equal size begin, and then the last one's end.
std::vector<std::uint64_t> slice_bounds(const replay::TraceSet& traces) {
  constexpr double least_slice_bytes = 8 << 20;
  constexpr unsigned most_slices = 8;
  constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();
  const double bytes = bytes_before(traces, never);
  const auto count = static_cast<unsigned>(std::min<double>(
      bytes / least_slice_bytes, std::min(std::thread::hardware_concurrency(), most_slices)));

  std::vector<std::uint64_t> bounds{0};
  for (unsigned slice = 1; slice < count; ++slice) {
    std::uint64_t low = bounds.back();
    for (std::uint64_t high = never; low < high;) {
      const std::uint64_t middle = std::midpoint(low, high);
      if (bytes_before(traces, middle) < bytes * slice / count) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    bounds.push_back(low);
  }
  bounds.push_back(never);
  return bounds;
}

}  // namespace

std::vector<ProjectedSlice> project_slices(const replay::TraceSet& traces,
                                           const std::vector<const replay::EventType*>& types,
                                           const ProjectionOptions& options,
                                           const replay::ProgressCallback& progress) {
  const auto project = [&](replay::ReadOptions selection) {
    return project_slice(traces, types, options, std::move(selection));
  };
  const std::vector<std::uint64_t> bounds = slice_bounds(traces);
  const std::size_t count = bounds.size() - 1;
  std::vector<std::future<ProjectedSlice>> later;
  for (std::size_t i = 1; i < count; ++i) {
    later.push_back(std::async(project, replay::ReadOptions{bounds[i], bounds[i + 1]}));
  }
  const auto first_progress = [&](std::uint64_t done, std::uint64_t total) {
    if (progress) progress(std::min(done * count, total), total);
  };
  std::vector<ProjectedSlice> slices;
  slices.push_back(project({.to_ns = bounds[1], .progress = first_progress}));
  for (std::future<ProjectedSlice>& slice : later) slices.push_back(slice.get());

  // Where times are damaged, what a slice finds depends on its bounds, and so on the machine.
  if (count > 1 &&
      std::ranges::any_of(slices, [](auto& each) { return each.damage.has_value(); })) {
    slices.clear();
    slices.push_back(project({.progress = progress}));
  }
  return slices;
}

}  // namespace perdure::detail
