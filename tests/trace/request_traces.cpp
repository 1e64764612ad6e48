#include "tests/trace/request_traces.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "runtime/trace/control_events.hpp"
#include "runtime/trace/tracefile_writer.hpp"
#include "tests/support/files.hpp"

namespace perdure::test {

namespace fs = std::filesystem;
using namespace detail;

void write_trace(const fs::path& path, std::uint8_t id,
                 const std::map<std::uint64_t, std::uint64_t>& samples,
                 const std::vector<std::vector<Request>>& threads) {
  constexpr std::uint64_t boot = 1'000'000;
  fs::create_directories(path);
  const TraceDirectory directory{open(path.c_str(), O_DIRECTORY), {id}};
  using control_event::RealTime;
  const Facility clock =
      describe_facility("perdure", {{"clock_sample", describe_event<RealTime>}}, 0);
  const Facility web = describe_facility("web", {{"request", describe_event<Request>}}, 1);
  write_file(
      path / "metadata",
      metadata_text({directory.id, {1'000'000'000, 0, 0}, {clock.events[0], web.events[0]}}));
  {
    TracefileWriter control{directory, control_tracefile};
    for (const auto& [cycles, unix_ns] : samples)
      control.write(0, boot + cycles, EventFields::of(RealTime{unix_ns}));
  }
  std::uint64_t number = first_thread_tracefile;
  for (const std::vector<Request>& requests : threads) {
    TracefileWriter thread{directory, number++};
    for (const Request& r : requests) thread.write(1, boot + r.cycles, EventFields::of(r));
  }
  close(directory.descriptor);
}

ProjectionOptions requests_by(const std::string& entity, std::optional<std::uint64_t> origin_ns) {
  return {"web:request", entity, "took_us", "status", origin_ns};
}

void overwrite(const fs::path& file, std::size_t offset, std::uint64_t value, std::size_t bytes) {
  std::string content = read_file(file);
  std::memcpy(&content.at(offset), &value, bytes);
  write_file(file, content);
}

}  // namespace perdure::test
