// usage: facility [SNAPSHOT TRACES]
//
// Starts a coroutine or resumes it from SNAPSHOT, lets it record one request, and saves it again.
// It prints how many blocks the coroutine allocated meanwhile. An empty TRACES records nothing.
//
// Without arguments, it prints why a coroutine that holds a facility cannot be saved.

#include <perdure/allocation_span.hpp>
#include <perdure/coroutine.hpp>
#include <perdure/facility.hpp>
#include <perdure/trace.hpp>

#include <array>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>

namespace {

enum class Method { get, post };
PERDURE_TRACE_ENUM(Method, get, post);

struct Endpoint {
  std::array<std::uint8_t, 4> ip;
  std::uint16_t port;
};
PERDURE_TRACE_STRUCT(Endpoint, ip, port);

struct Request {
  Endpoint source;
  Method method;
  std::string_view path;
  std::span<const double> retry_delays_s;
};
PERDURE_TRACE_STRUCT(Request, source, method, path, retry_delays_s);

struct Tick {};

const perdure::TraceFacility<Request> http{"http", "request"};

[[gnu::noinline]] void declare_and_record() {
  perdure::TraceFacility<Tick>{"inner", "tick"}.record(Tick{});
}

void serve(perdure::Yield<void>& yield) {
  const std::array delays{0.5, 2.0};
  for (std::uint16_t port = 1;; ++port) {
    declare_and_record();
    http.record(Request{{{127, 0, 0, 1}, port}, Method::post, "/orders", delays});
    yield();
  }
}

void hold_a_facility(perdure::Yield<void>& yield) {
  const perdure::TraceFacility<Tick> held{"held", "tick"};
  yield();
  held.record(Tick{});
}

void print_refusal() {
  perdure::Coroutine<void> holder{hold_a_facility};
  holder.next();
  try {
    static_cast<void>(holder.snapshot());
  } catch (const perdure::Error& error) {
    std::puts(error.what());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    print_refusal();
    return 0;
  }
  std::optional<perdure::TraceRecorder> recorder;
  if (*argv[2] != '\0') recorder.emplace(argv[2]);

  using Server = perdure::Coroutine<void>;
  Server server = std::filesystem::exists(argv[1])
                      ? Server::resume(perdure::Snapshot::load(argv[1]))
                      : Server{serve};
  int blocks = 0;
  {
    const perdure::AllocationSink sink{
        [&](const perdure::AllocationEvent& event) { blocks += event.owner_cookie != 0; }};
    server.next();
  }
  server.snapshot().save(argv[1]);
  std::printf("%d blocks\n", blocks);
}
