#include <perdure/allocation_span.hpp>
#include <perdure/facility.hpp>
#include <perdure/trace.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <list>
#include <set>
#include <span>
#include <thread>

#include "runtime/trace/task_events.hpp"
#include "tests/recording/recorded.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/no_file_space.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

template <class T>
struct Holder {
  T value;
  friend PERDURE_TRACE_STRUCT(Holder, value);
};

struct Nothing {};

template <class T>
Error refusal_of() {
  return error_from([] { return TraceFacility<T>{"refused", "event"}; });
}

/// How babeltrace2 prints the value as an event's field.
template <class T>
std::string recorded_as(const Holder<T>& event) {
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  TraceFacility<Holder<T>>{"one", "value"}.record(event);
  const std::string line = printed_by_babeltrace(folder.path(), "one:").at(0);
  const std::string_view start = "one:value { value = ";
  return line.substr(start.size(), line.size() - start.size() - 2);
}

TEST_CASE("every kind of string and range is recorded as its content", "[recording]") {
  CHECK(recorded_as<const char*>({"text"}) == "\"text\"");
  CHECK(recorded_as<const char*>({nullptr}) == "\"\"");
  CHECK(recorded_as<char[3]>({{'a', 'b', 'c'}}) == "\"abc\"");
  CHECK(recorded_as<std::string>({{"ab\0cd", 5}}) == "\"ab\"");
  CHECK(recorded_as<std::string>({std::string(4094, 'x') + "€"}) ==
        '"' + std::string(4094, 'x') + '"');

  const std::array<short, 2> pair{-1, 2};
  const std::string items = "[ [0] = -1, [1] = 2 ]";
  CHECK(recorded_as<short[2]>({{-1, 2}}) == items);
  CHECK(recorded_as<std::span<const short, 2>>({pair}) == items);
  CHECK(recorded_as<std::span<const short>>({pair}) == "{ length = 2, items = " + items + " }");
  CHECK(recorded_as<std::list<short>>({{-1, 2}}) == "{ length = 2, items = " + items + " }");
  CHECK(recorded_as<std::vector<bool>>({{true}}) == "{ length = 1, items = [ [0] = 1 ] }");
  CHECK(recorded_as<std::byte>({std::byte{200}}) == "200");
}

enum class Keyword { integer, typealias };
PERDURE_TRACE_ENUM(Keyword, integer, typealias);

struct Keywords {
  int event = 1, stream = 2, u32 = 3, timestamp = 4, id = 5, _event = 6;
  Keyword variant = Keyword::typealias;
};
PERDURE_TRACE_STRUCT(Keywords, event, stream, u32, timestamp, id, _event, variant);

TEST_CASE("CTF's keywords are names like any other", "[recording]") {
  const TempDir folder;
  const TraceFacility<Keywords, Nothing> facility{"struct", "enum", "1st"};
  const TraceRecorder recorder{folder.path()};
  facility.record(Keywords{});
  facility.record(Nothing{});
  CHECK(printed_by_babeltrace(folder.path(), "struct:") ==
        Lines{"struct:enum { event = 1, stream = 2, u32 = 3, timestamp = 4, id = 5, _event = 6, "
              "variant = ( \"typealias\" : container = 1 ) }",
              "struct:1st { }"});
  CHECK(printed_by_perdure(folder.path(), "struct:*") ==
        Lines{"struct:enum {event=1, stream=2, u32=3, timestamp=4, id=5, _event=6, "
              "variant=typealias}",
              "struct:1st {}"});
}

struct Reserved {
  int Complex;
};
PERDURE_TRACE_STRUCT(Reserved, Complex);

struct Accented {
  int größe;
};
PERDURE_TRACE_STRUCT(Accented, größe);

struct Repeated {
  int twice;
};
PERDURE_TRACE_STRUCT(Repeated, twice, twice);

struct Tree {
  std::vector<Tree> children;
};
PERDURE_TRACE_STRUCT(Tree, children);

TEST_CASE("a facility that a trace cannot hold is refused, with the cause", "[recording]") {
  const auto named = [](const std::string& facility, const std::string& event) {
    return error_from([&] { return TraceFacility<Nothing, Numbered>{facility, "first", event}; });
  };
  using enum Errc;
  const std::vector<std::tuple<Error, Errc, std::string>> cases{
      {named("a b", "e"), invalid_argument, "the facility name `a b` must have"},
      {named("", "e"), invalid_argument, "the facility name `` must have"},
      {named(std::string(256, 'f'), "e"), invalid_argument, "1 to 255"},
      {named("f", "e\";\n"), invalid_argument, "the event name `e\";\\"},
      {named("f", "a:b"), invalid_argument, "the event name `a:b` in f"},
      {named("f", "first"), invalid_argument, "`f:first` twice"},
      {named("task", "e"), invalid_argument, "`task` is the runtime's"},
      {named("perdure", "e"), invalid_argument, "`perdure` is the runtime's"},
      {refusal_of<Holder<Reserved>>(), invalid_argument, "`Complex` in refused:event.value"},
      {refusal_of<Accented>(), invalid_argument, "the field name `größe` in refused:event"},
      {refusal_of<Repeated>(), invalid_argument, "`twice` twice"},
      {refusal_of<Holder<std::array<int, 0>>>(), invalid_argument, "array of no elements"},
      {refusal_of<Holder<std::byte[130'973]>>(), limit_exceeded, "may take 130972"},
      {refusal_of<Tree>(), limit_exceeded, "children[].children[]"}};
  for (const auto& [error, code, text] : cases) {
    CHECK_THAT(error.what(), contains(text));
    CHECK(error.code() == code);
  }
}

TEST_CASE("the deepest type and the largest event are recorded, and no more", "[recording]") {
  using Deepest = int[1][1][1][1][1][1][1][1][1][1][1][1][1][1][1][1];
  using Blob = Holder<std::vector<std::uint8_t>>;
  CHECK(refusal_of<Holder<Deepest[1]>>().code() == Errc::limit_exceeded);

  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  const TraceFacility<Holder<Deepest>, Blob> limits{"limits", "deep", "large"};
  limits.record(Holder<Deepest>{});
  limits.record(Blob{std::vector<std::uint8_t>(130'972 - 4 + 1, 6)});
  limits.record(Blob{std::vector<std::uint8_t>(130'972 - 4, 7)});

  CHECK(printed_by_perdure(folder.path(), "limits:deep") ==
        Lines{"limits:deep {value=[[[[[[[[[[[[[[[[0]]]]]]]]]]]]]]]]}"});
  CHECK(field_values(folder.path(), "limits:large", "value[130967]") == Numbers{7});
  CHECK(printed_by_babeltrace(folder.path(), "limits:").size() == 2);
  CHECK(replay::TraceSet{folder.path()}.losses().events_discarded == 1);
}

TEST_CASE("a process may declare 4,032 event types, and any of them again", "[recording]") {
  const TempDir folder;
  if (const pid_t child = fork(); child != 0) {
    waitpid(child, nullptr, 0);
  } else {
    int declared = 0;
    try {
      for (;; ++declared) TraceFacility<Numbered>{"many" + std::to_string(declared), "numbered"};
    } catch (const Error& error) {
      write_file(folder / "error", error.what());
    }
    const TraceRecorder recorder{folder / "traces"};
    record_numbered("many" + std::to_string(declared - 1), 7, 7);
    _exit(0);
  }
  CHECK_THAT(read_file(folder / "error"), contains("may declare 4032 event types"));
  CHECK(field_values(folder / "traces", "many*", "number") == Numbers{7});
  CHECK(field_values(folder / "traces", "perdure:facility_used", "first_event_id").back() == 4095);
}

TEST_CASE("two versions of a facility have their own layouts and checksums", "[recording]") {
  const TempDir folder;
  const TraceFacility<Holder<int>> before{"versioned", "hit"};
  const TraceRecorder recorder{folder.path()};
  const TraceFacility<Holder<std::string>> during{"versioned", "hit"};
  const TraceFacility<Holder<int>> again{"versioned", "hit"};
  before.record(Holder<int>{1});
  during.record(Holder<std::string>{"two"});
  again.record(Holder<int>{3});

  CHECK(printed_by_babeltrace(folder.path(), "versioned:") ==
        Lines{"versioned:hit { value = 1 }", "versioned:hit { value = \"two\" }",
              "versioned:hit { value = 3 }"});
  const replay::TraceSet traces{folder.path()};
  std::multiset<std::optional<std::uint32_t>> checksums;
  for (const replay::Facility& facility : traces.traces()[0]->facilities) {
    if (facility.name == "versioned") checksums.insert(facility.checksum);
  }
  // zlib's CRC-32 of "versioned:hit\n    string _value;\n", and of the same with the integer.
  CHECK(checksums == std::multiset<std::optional<std::uint32_t>>{0x584DA2E1, 0xAA224283});
}

TEST_CASE("threads declare facilities while others record", "[recording]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[] {
        for (int i = 0; i < 10; ++i) record_numbered("shared" + std::to_string(i), 1, 5);
      }};
    }
  }
  std::set<std::string> announced;
  int events = 0;
  const replay::TraceSet traces{folder.path()};
  for (replay::Reader reader{traces}; const replay::Event* event = reader.next();) {
    const std::string& name = event->type().name;
    if (name == "perdure:facility_used") {
      const std::string facility = (*event)[event->type().field("name")].text();
      if (facility.starts_with("shared")) CHECK(announced.insert(facility + ":numbered").second);
    }
    events += announced.contains(name);
  }
  CHECK(events == 200);
}

TEST_CASE("facilities are switched on and off while running, the runtime's too", "[recording]") {
  const TempDir folder;
  const TraceFacility<Numbered> facility{"switched", "numbered"};
  const auto record_all = [&](std::uint64_t number) {
    facility.record(Numbered{number});
    TraceFacility<Holder<int>>{"switched", "of_another_version"}.record(Holder<int>{});
    detail::record_task_evicted("t", {}, number);
    AllocationSpan{{AllocationProducer::bump, 77}, {.len = number}}.finish(0x10);
  };
  const auto switch_all = [](bool on) {
    for (const char* name : {"switched", "task", "allocation"}) switch_trace_facility(name, on);
  };
  CHECK_FALSE(facility.enabled());
  switch_all(false);
  {
    const TraceRecorder recorder{folder.path()};
    for (const std::uint64_t number : {1, 2, 3, 4}) {
      const bool on = number % 2 == 0;
      switch_all(on);
      CHECK(facility.enabled() == on);
      CHECK(allocations_observed() == on);
      record_all(number);
    }
  }
  switch_trace_facility("allocation", false);

  CHECK(field_values(folder.path(), "switched:numbered", "number") == Numbers{2, 4});
  CHECK(printed_by_perdure(folder.path(), "switched:of_another_version").size() == 2);
  CHECK(field_values(folder.path(), "task:evicted", "bytes") == Numbers{2, 4});
  CHECK(std::ranges::count(field_values(folder.path(), "allocation:span", "producer_id"), 77) == 2);
  CHECK(field_values(folder.path(), "perdure:facility_switched", "on") ==
        Numbers{1, 1, 1, 0, 0, 0, 1, 1, 1});
  CHECK_THAT(error_from([] { switch_trace_facility("swiched", true); }).what(),
             contains("`swiched`: this process has declared only allocation, "));
}

TEST_CASE("a facility declared on a full disk counts its events, and starts when there is room",
          "[recording]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  std::uint64_t attempts = 3;
  {
    const NoFileSpace full;
    record_numbered("on_full_disk", 1, attempts);
  }
  CHECK(recorder.events_lost() == 3);
  while (recorder.events_lost() == attempts) {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    ++attempts;
    record_numbered("on_full_disk", attempts, attempts);
  }
  CHECK(field_values(folder.path(), "on_full_disk:*", "number") == Numbers{attempts});
  CHECK(replay::TraceSet{folder.path()}.losses().events_discarded == attempts - 1);
  CHECK(printed_by_babeltrace(folder.path(), "on_full_disk:").size() == 1);
}

/// Records an event whenever it is read.
struct Talkative {
  operator std::string_view() const {
    ++reads;
    detail::record_task_cancelled("inner", {});
    return "outer";
  }
  static inline std::uint64_t reads = 0;
};

TEST_CASE("an event recorded in the middle of another is counted, and harms neither",
          "[recording]") {
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  TraceFacility<Holder<Talkative>>{"talk", "e"}.record(Holder<Talkative>{});
  CHECK(printed_by_perdure(folder.path(), "talk:e") == Lines{"talk:e {value=\"outer\"}"});
  CHECK(printed_by_perdure(folder.path(), "task:cancelled").empty());
  CHECK(recorder.events_lost() == Talkative::reads);
}

TEST_CASE("each event of a task's life has its fields", "[recording]") {
  using namespace detail;
  const TempDir folder;
  const TraceRecorder recorder{folder.path()};
  const Owner owner{0xAB, 2};
  const std::uint64_t not_yet = std::numeric_limits<std::uint64_t>::max();
  record_task_submitted("o-17", owner, "fulfil");
  record_task_recovered("o-17", owner, "fulfil", not_yet, RecoveryRoute::journal, 9, "new build");
  record_task_step_started("o-17", owner, {"charge", 4, 1});
  record_task_step("o-17", owner, {"charge", 4, 1}, not_yet, AttemptOutcome::will_retry, true,
                   "slow");
  record_task_timer("o-17", owner, 5, 1000, true);
  record_task_signal("o-17", owner, "approved", false);
  record_task_cancelled("o-17", owner);
  record_task_evicted("o-17", owner, 4096);
  record_task_ended("o-17", owner, "fulfil", TaskEnding::diverged);

  const auto line = [](const std::string& event, const std::string& fields) {
    return "task:" + event + " {owner_cookie=0xab, generation=2, " + fields + '}';
  };
  CHECK(printed_by_perdure(folder.path(), "task:*") ==
        Lines{line("submitted", R"(task="o-17", name="fulfil")"),
              line("recovered", R"(duration_ns=0, route=journal, entries=9, task="o-17", )"
                                R"(name="fulfil", reason="new build")"),
              line("step_started", R"(sequence=4, attempt=1, task="o-17", name="charge")"),
              line("step", R"(duration_ns=0, sequence=4, attempt=1, outcome=will_retry, )"
                           R"(timed_out=1, failed=1, task="o-17", name="charge", error="slow")"),
              line("timer", R"(sequence=5, due_ns=1000, fired=1, task="o-17")"),
              line("signal", R"(received=0, task="o-17", name="approved")"),
              line("cancelled", R"(task="o-17")"), line("evicted", R"(bytes=4096, task="o-17")"),
              line("ended", R"(outcome=diverged, failed=1, task="o-17", name="fulfil")")});
}

TEST_CASE("a coroutine records events across resumes in new processes", "[recording]") {
  for (const std::filesystem::path& program : builds_of("facility")) {
    CAPTURE(program);
    const TempDir folder;
    // The second process records nothing.
    for (const char* traces : {"traces", "", "traces"}) {
      const Outcome outcome = run({program, folder / "snapshot", *traces ? folder / traces : ""});
      CHECK(outcome.err.empty());
      CHECK(outcome.out == "0 blocks\n");
    }
    const auto request = [](int port) {
      return "http:request {source={ip=[127, 0, 0, 1], port=" + std::to_string(port) +
             "}, method=post, path=\"/orders\", retry_delays_s=[0.5, 2]}";
    };
    CHECK(printed_by_perdure(folder / "traces", "http:*") == Lines{request(1), request(3)});
    CHECK(printed_by_perdure(folder / "traces", "inner:*").size() == 2);
    CHECK_THAT(run({program}).out, contains("cannot snapshot: `held"));
  }
}

}  // namespace
}  // namespace perdure::test
