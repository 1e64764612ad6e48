#include "replay/analysis/allocations.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "replay/analysis/ledger.hpp"

namespace perdure::detail {
namespace {

struct AllocationFields {
  const replay::EventType& type;
  bool is_span = type.name == "allocation:span";
  bool is_escape = type.name == "coroutine:escaped_block";
  NumberField operation_id{type, "operation_id"}, producer_id{type, "producer_id"},
      producer{type, "producer"}, generation{type, "generation"}, cookie{type, "owner_cookie"},
      operation{type, "operation"}, disposition{type, "lifecycle_disposition"},
      address{type, "address"}, succeeded{type, "succeeded"}, old_address{type, "old_address"},
      old_len{type, "old_len"}, len{type, is_escape ? "bytes" : "len"},
      site{type, is_escape ? "site" : "return_address"}, duration_ns{type, "duration_ns"};
  TextField name{type, "name"};

  explicit AllocationFields(const replay::EventType& of) : type(of) {}

  /// An escaped block reads as the span that allocated it.
  [[nodiscard]] AllocationEvent span(const replay::Event& event) const {
    return {.operation_id = operation_id(event),
            .producer_id = is_escape ? cookie(event) : producer_id(event),
            .producer = is_escape ? AllocationProducer::pool
                                  : static_cast<AllocationProducer>(producer(event)),
            .generation = generation(event),
            .owner_cookie = cookie(event),
            .operation = static_cast<AllocationOperation>(operation(event)),
            .lifecycle_disposition = static_cast<LifecycleDisposition>(disposition(event)),
            .address = address(event),
            .succeeded = is_escape || succeeded(event) != 0,
            .old_address = old_address(event),
            .old_len = old_len(event),
            .len = len(event),
            .return_address = site(event)};
  }

  [[nodiscard]] SpanTime time(const replay::Event& event, Flaws& flaws) const {
    const std::uint64_t end_ns = event.unix_ns();
    return {end_ns - checked_duration(duration_ns, event, flaws).value_or(0), end_ns,
            event.thread_id()};
  }
};

AllocatorId allocator_of(const AllocationEvent& span, std::string_view label) {
  const bool is_heap = span.producer == AllocationProducer::pool && span.owner_cookie != 0 &&
                       span.producer_id == span.owner_cookie;
  return is_heap ? AllocatorId{} : AllocatorId{false, span.producer, span.producer_id, label};
}

/// Memory is a process's own, so each has its own books.
struct ProcessBooks {
  ProcessUsage usage;
  std::map<AllocatorId, Ledger> ledgers;
  bool has_spans = false;

  Ledger& ledger(AllocatorId id, const replay::Trace& trace) {
    const auto found = ledgers.find(id);
    return found != ledgers.end()
               ? found->second
               : ledgers.try_emplace(id, id, usage[id], trace.whole_from_ns).first->second;
  }
};

CallSite site_in(const TracedProcess& process, std::uint64_t address) {
  if (address == 0) return {};
  const bool inside = address >= process.load_address && address < process.load_end;
  return {process.build_id, inside ? address - process.load_address : address, inside};
}

/// Gathers the books of the processes as they end.
class Totals {
 public:
  explicit Totals(AllocationsReport& report) : report_(report) {}

  void add(const replay::Trace& trace, const TracedProcess& process, ProcessUsage&& usage) {
    for (auto& [id, allocator] : usage) {
      if (!allocator.owners.empty()) report_.allocators.push_back({&trace, id, allocator.usage});
      for (auto& [cookie, held] : allocator.owners)
        report_.owners.push_back({&trace, id, cookie, held.usage, std::move(held.generations)});
      for (const auto& [address, more] : allocator.sites)
        merge(sites_[{id, site_in(process, address)}], more);
      for (const auto& [place, count] : allocator.faults) {
        faults_[{place.fault, id, site_in(process, place.allocated_at),
                 site_in(process, place.freed_at)}]
            .add(count);
      }
    }
  }

  void finish() {
    for (const auto& [key, usage] : sites_) report_.sites.push_back({key.first, key.second, usage});
    for (const auto& [key, count] : faults_) {
      const auto& [fault, allocator, allocated_at, freed_at] = key;
      report_.faults.push_back({fault, allocator, allocated_at, freed_at, count});
    }
    // ~ puts the highest first.
    sort_by(report_.allocators, [](const auto& row) {
      return std::tuple{~row.usage.peak_bytes, row.usage.peak_ns};
    });
    sort_by(report_.owners, [](const auto& row) {
      return std::tuple{~row.usage.peak_bytes, row.usage.peak_ns, row.cookie};
    });
    sort_by(report_.sites, [](const auto& row) {
      return std::tuple{~row.usage.peak_bytes, row.site.address, row.usage.peak_ns};
    });
    sort_by(report_.faults, [](const auto& row) {
      return std::tuple{row.fault, ~row.count.bytes, row.count.unix_ns, row.count.address};
    });
  }

 private:
  template <class Row, class Key>
  static void sort_by(std::vector<Row>& rows, const Key& key) {
    std::sort(rows.begin(), rows.end(),
              [&](const Row& a, const Row& b) { return key(a) < key(b); });
  }

  static void merge(MemoryUse& usage, const MemoryUse& more) {
    usage.allocations += more.allocations;
    if (std::tie(more.live_bytes, more.live_blocks) > std::tie(usage.live_bytes, usage.live_blocks))
      std::tie(usage.live_bytes, usage.live_blocks) = std::tie(more.live_bytes, more.live_blocks);
    if (more.peak_bytes > usage.peak_bytes || usage.peak_ns == 0)
      std::tie(usage.peak_bytes, usage.peak_ns) = std::tie(more.peak_bytes, more.peak_ns);
  }

  AllocationsReport& report_;
  std::map<std::pair<AllocatorId, CallSite>, MemoryUse> sites_;
  std::map<std::tuple<AllocationFault, AllocatorId, CallSite, CallSite>, FaultCount> faults_;
};

}  // namespace

AllocationsReport analyse_allocations(const replay::TraceSet& traces, const Survey& survey,
                                      replay::ReadOptions options) {
  options.types = types_starting_with(
      traces, {"allocation:span", "coroutine:escaped_block", "coroutine:run_slice"});
  // This throws, with the types that there are.
  if (options.types->empty()) options.types = traces.event_types("allocation:span");
  options.defer_damage = true;
  const std::uint64_t to_ns = options.to_ns;
  replay::Reader reader{traces, std::move(options)};

  AllocationsReport report;
  Totals totals{report};
  std::vector<ProcessBooks> books(traces.traces().size());
  TraceEnds ends{traces};
  const auto end_traces_before = [&](std::uint64_t unix_ns) {
    while (const replay::Trace* trace = ends.next_before(unix_ns)) {
      const TracedProcess& process = survey.processes[trace->index];
      ProcessBooks ended = std::exchange(books[trace->index], {});
      for (auto& [id, ledger] : ended.ledgers)
        ledger.finish(process.closed && end_of(*trace) < to_ns);
      totals.add(*trace, process, std::move(ended.usage));
    }
  };

  FieldsByType<AllocationFields> fields_of{traces};
  while (const replay::Event* event = reader.next()) {
    end_traces_before(event->unix_ns());
    const AllocationFields& fields = fields_of[*event];
    if (!fields.is_span && !fields.is_escape) {
      const std::uint64_t cookie = fields.cookie(*event);
      if (!survey.task_ids.contains(cookie))
        report.coroutine_names.try_emplace(cookie, fields.name(*event));
      continue;
    }
    ProcessBooks& process = books[event->trace().index];
    const AllocationEvent span = fields.span(*event);
    const SpanTime time = fields.time(*event, report.flaws);
    const auto producer = fields.producer.find(*event);
    Ledger& ledger =
        process.ledger(allocator_of(span, producer ? producer->label() : ""), event->trace());
    if (fields.is_escape) {
      ledger.add_escaped(span, time, process.has_spans);
    } else {
      ++report.spans;
      process.has_spans = true;
      ledger.add(span, time);
    }
  }
  end_traces_before(std::numeric_limits<std::uint64_t>::max());
  totals.finish();
  report.flaws.damage = reader.damage();
  return report;
}

}  // namespace perdure::detail
