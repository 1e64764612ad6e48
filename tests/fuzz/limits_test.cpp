// Input past the limits in docs/limits.md. Other suites test the limits on what a program does.

#include <perdure/v1/snapshot.pb.h>
#include <perdure/detail/codec.hpp>
#include <perdure/trace_reader.hpp>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "replay/trace/entities.hpp"
#include "runtime/schedule/cron.hpp"
#include "runtime/store/history.hpp"
#include "runtime/store/payload.hpp"
#include "runtime/task/progress.hpp"
#include "schema/trace_types.hpp"
#include "snapshot/format/lz4_frame.hpp"
#include "snapshot/format/state_limits.hpp"
#include "snapshot/inspect/input.hpp"
#include "snapshot/inspect/snapshot_view.hpp"
#include "snapshot/model/sanitizers.hpp"
#include "tests/fuzz/targets/attempt.hpp"
#include "tests/fuzz/targets/targets.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace perdure::test {
namespace {

using detail::Bytes;
using detail::bytes_of;

constexpr std::size_t mib = 1024 * 1024;

/// Checks that `read` throws an `Error` that names `cause`, in a child process that may take
/// `memory_bytes` more address space and 20 s of processor time.
void check_refused(const std::function<void()>& read, Errc code, const std::string& cause,
                   std::size_t memory_bytes = 256 * mib) {
  const TempDir folder;
  write_file(folder / "message", "");
  const pid_t child = ::fork();
  if (child == 0) {
    rlim_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages;
    const rlim_t most = pages * ::sysconf(_SC_PAGESIZE) + memory_bytes;
    const rlimit memory{most, most};
    const rlimit seconds{20, 20};
    try {
      if (::setrlimit(RLIMIT_AS, &memory) == 0 && ::setrlimit(RLIMIT_CPU, &seconds) == 0) read();
    } catch (const std::exception& thrown) {
      write_file(folder / "message", thrown.what());
      if (const auto* error = dynamic_cast<const Error*>(&thrown)) {
        ::_exit(static_cast<int>(error->code()));
      }
    }
    ::_exit(0);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK_THAT(read_file(folder / "message"), contains(cause));
  CHECK((WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status)) == static_cast<int>(code));
}

std::string repeated(std::string text, std::size_t count) {
  const std::size_t size = text.size() * count;
  while (text.size() < size) text += text.substr(0, size - text.size());
  return text;
}

std::string field(std::uint32_t number, std::string_view content) {
  std::string encoded;
  detail::append_field(encoded, number, content);
  return encoded;
}

/// The start of a field of `bytes` bytes.
std::string claim(std::uint32_t number, std::uint64_t bytes) {
  std::string encoded;
  detail::append_varint(encoded, number << 3 | 2);
  detail::append_varint(encoded, bytes);
  return encoded;
}

/// The header of an LZ4 frame, the blocks of `content`, and the frame's end.
std::vector<std::string> lz4_pieces(std::string_view content) {
  std::vector<std::string> pieces;
  detail::write_lz4_frame([&](const detail::ByteSink& sink) { sink(bytes_of(content)); },
                          [&](Bytes bytes) { pieces.emplace_back(detail::text_of(bytes)); });
  return pieces;
}

std::string compressed(std::string_view content) {
  std::string frame;
  for (const std::string& piece : lz4_pieces(content)) frame += piece;
  return frame;
}

/// About 4 MiB that expand to `start` and then 1 GiB of `block`, which has 256 KiB or less.
std::string bomb(std::string_view start, const std::string& block = std::string(mib / 4, '\0')) {
  const std::vector<std::string> pieces = lz4_pieces(start);
  return pieces[0] + (start.empty() ? "" : pieces[1]) + repeated(lz4_pieces(block)[1], 4096);
}

/// Fields of a header that describe a heap of 2 GiB.
std::string vast_heap() {
  v1::Snapshot header;
  header.add_extents()->set_end(2048 * mib);
  return header.SerializeAsString();
}

std::string seed(const std::string& name) {
  return read_file(source_dir() / "tests/fuzz/inputs" / name);
}

TEST_CASE("a snapshot that would expand past a limit is refused", "[limits]") {
  const std::string state = seed("snapshot/seed-closure");
  const auto check = [](const std::string& file, Errc code, const std::string& cause) {
    const TempDir folder;
    write_file(folder / "file", file);
    check_refused([&] { Snapshot::load(folder / "file"); }, code, cause);
    check_refused([&] { detail::inspect::read_input(folder / "file"); }, code, cause);
    // This is how a store's snapshots are read.
    check_refused([&] { Snapshot::from_bytes(bytes_of(file)); }, code, cause);
  };
  check(bomb(""), Errc::unrecognized, "not a perdure snapshot");
  check(bomb(state), Errc::corrupt, "a field has the number 0");
  check(bomb(state + claim(5, std::uint64_t{1} << 46)), Errc::limit_exceeded, "available memory");
  check(bomb(state + claim(7, 2001 * mib)), Errc::limit_exceeded, "its tables take");
  const std::string regions = repeated(field(5, field(3, "12345678")), 20'000);
  const std::string build = state.substr(0, 2 + state[1]);
  check(bomb(state, regions), Errc::corrupt, "more than its stack and heap can");
  check(bomb(build, regions), Errc::corrupt, "more than its stack and heap can");
  check(bomb(build + field(2, "\x08\x63"), regions), Errc::unsupported, "format version 99");
}

TEST_CASE("a state whose tables would parse past a limit is refused", "[limits]") {
  const auto check = [](const std::string& file, const std::string& cause,
                        std::size_t memory_bytes = 256 * mib) {
    const TempDir folder;
    write_file(folder / "file", file);
    const auto inspect = [&] {
      const auto input = detail::inspect::read_input(folder / "file");
      const detail::inspect::SnapshotView view{std::get<Snapshot>(input)};
    };
    check_refused(inspect, Errc::limit_exceeded, cause, memory_bytes);
  };
  const std::string state = seed("snapshot/seed-closure");
  // Of two headers the later counts, and its two `type_info` are merged.
  Bytes rest = bytes_of(state);
  const std::string build =
      field(1, std::string{detail::text_of(detail::take_field(rest).content)});
  const std::string header{detail::text_of(detail::take_field(rest).content)};
  const auto with_header = [&](const std::string& more) { return state + field(2, header + more); };
  const auto with_frames = [&](const std::string& frames) {
    return with_header(field(14, frames));
  };

  const std::string wide_type = field(3, repeated(field(6, ""), detail::max_table_entries));
  check(compressed(state + wide_type), "more than 4194304 types");
  check(seed("go_state/seed-kinds") + wide_type, "more than 4194304 types");
  check(compressed(with_frames(repeated(field(4, ""), detail::max_header_entries))),
        "more than 16777216 frames");
  // 2^24 frames, all empty.
  const std::string frames =
      compressed(build + field(2, header + vast_heap() + "\x48\x80\x80\x80\x08") +
                 std::string{detail::text_of(rest)} + repeated(field(5, ""), 1 << 24));
  check_refused([&] { Snapshot::from_bytes(bytes_of(frames)); }, Errc::corrupt, "too many frames");

  // A first string of 1 MiB, and many calls to a function of that name.
  const std::string long_name = field(7, std::string(mib, 'n')) + field(4, "\x08\x01");
  const std::string calls = with_frames(field(4, repeated(field(1, "\x08\x01"), 100'000)));
  const std::size_t build_bytes = 2 + state[1];
  check(compressed(calls.substr(0, build_bytes) + long_name + calls.substr(build_bytes)),
        "its names", 1024 * mib);
}

TEST_CASE("a snapshot within the limits is refused where memory runs out", "[limits]") {
  SKIP_UNLESS(!detail::sanitized(), "a sanitizer ends such a process");
  const std::string state = seed("snapshot/seed-closure");
  const std::string vast_head = state.substr(0, 2 + state[1]) + field(2, vast_heap());
  for (const std::string& file :
       {bomb(vast_head, field(5, field(3, std::string(mib / 4 - 8, '\0')))),
        compressed(state + repeated(field(3, ""), detail::max_table_entries - 1000))}) {
    check_refused([&] { detail::inspect::SnapshotView{Snapshot::from_bytes(bytes_of(file))}; },
                  Errc::limit_exceeded, "do not fit in memory", 128 * mib);
  }
}

TEST_CASE("a task's stored progress does not expand past its limit", "[limits]") {
  check_refused([frame = bomb("")] { detail::load_progress(frame); }, Errc::limit_exceeded,
                "more than 201326592 bytes", 1024 * mib);
}

TEST_CASE("JSON past the limits is refused before it is parsed", "[limits]") {
  const std::string deepest = std::string(512, '[') + std::string(512, ']');
  CHECK(detail::canonical_json(deepest) == deepest);
  CHECK(detail::parse_json(deepest).is_array());

  for (const std::string& deep : {'[' + deepest + ']', std::string(16 * mib, '[')}) {
    check_refused([&] { detail::canonical_json(deep); }, Errc::limit_exceeded, "512 deep");
    check_refused([&] { detail::parse_json(deep); }, Errc::limit_exceeded, "512 deep");
  }
  const std::string long_number(max_payload_bytes + 1, '1');
  check_refused([&] { detail::canonical_json(long_number); }, Errc::limit_exceeded,
                "the limit is 134217728", 64 * mib);
}

TEST_CASE("a history past the limits is refused", "[limits]") {
  const auto check = [](const std::string& line, const std::string& cause) {
    const TempDir folder;
    write_file(folder / "history", R"({"format":"perdure-history")" + line + '\n');
    check_refused([&] { detail::read_history(folder / "history"); }, Errc::corrupt, cause);
  };
  check(R"(,"other":)" + std::string(16 * mib, '['), "line 1: it nests");
  // Finding where a line stops being JSON takes no memory for what comes before.
  check(R"(,"other":[)" + repeated("{},", 5 * mib), "line 1: it stops being JSON");
  std::string members;
  for (int i = 0; i < 1024; ++i) members += ",\"" + std::to_string(i) + "\":0";
  check(members + '}', "more than 1024 members");
  check_refused([] { detail::read_history("/dev/zero"); }, Errc::corrupt,
                "line 1 has more than 268435456 bytes", 2048 * mib);
}

TEST_CASE("a cron expression or zone past the limit is refused", "[limits]") {
  const std::string longest = "0 0 1 1 *" + std::string(4096 - 9, ' ');
  CHECK_NOTHROW(detail::Cron{longest});
  check_refused([&] { detail::Cron{longest + ' '}; }, Errc::limit_exceeded, "4096");
  check_refused(
      [] {
        detail::Cron{"@daily", std::string(4097, 'a')};
      },
      Errc::limit_exceeded, "4096");
}

TEST_CASE("a trace's metadata past the limits is refused", "[limits]") {
  const TempDir folder;
  const auto check = [&](Errc code, const std::string& cause) {
    check_refused([&] { replay::TraceSet{folder.path()}; }, code, cause);
  };
  detail::TraceDescription empty;
  empty.clock.cycles_per_second = 1;
  const auto write_event = [&](const std::string& id, const std::string& member) {
    write_file(folder / "metadata",
               detail::metadata_text(empty) + "\nevent {\n  name = \"a:b\";\n  id = " + id +
                   ";\n  stream_id = 0;\n  fields := struct {\n    " + member + "\n  };\n};\n");
  };
  write_event("4095", "string _a" + repeated("[1]", 16) + ';');
  CHECK(replay::TraceSet{folder.path()}.event_types().size() == 1);

  write_event("4096", "string _a;");
  check(Errc::corrupt, "the id is out of order");
  write_event("0", "string _a" + repeated("[1]", 17) + ';');
  check(Errc::corrupt, "nested too deeply");
  write_event("0", repeated("struct { ", mib));
  check(Errc::corrupt, "nested too deeply");
  resize_file(folder / "metadata", 4096 * mib);
  check(Errc::limit_exceeded, "16 MiB");

  write_file(folder / "metadata",
             "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };\n"
             "event { name = \"a\"; fields := struct { string a" +
                 repeated("[1]", 65) + "; }; };\n");
  write_file(folder / "stream", std::string(1, '\0'));
  check_refused([&] { replay::TraceSet{folder.path()}; }, Errc::limit_exceeded, "64 deep",
                1024 * mib);
}

TEST_CASE("a trace's facilities cannot claim its event types over and over", "[limits]") {
  std::string files = seed("trace/seed-facility");
  // Before a facility's name are its first id and its number of event types.
  files.replace(files.find(std::string{"inner\0", 6}) - 4, 4, "\x00\x00\xff\xff", 4);
  const auto pieces = fuzz::split(files, fuzz::trace_file_separator);
  const TempDir folder;
  write_file(folder / "metadata", pieces.at(0));
  write_file(folder / "control", pieces.at(1));
  const replay::TraceSet traces{folder.path()};
  CHECK_THAT(replay::Reader{traces}.damage().value().what(), contains("to two facilities"));
}

TEST_CASE("a projection's entities past the limit are refused", "[limits]") {
  SKIP_UNLESS(!detail::sanitized(), "a sanitizer needs more memory and time");
  using detail::EntityTable;
  EntityTable table;
  const auto add = [&](std::uint64_t value) {
    return table.add({EntityTable::Key::Kind::natural, value, {}});
  };
  for (std::uint64_t value = 0; value < EntityTable::max_entities; ++value) add(value);
  CHECK(add(7) == 7);
  CHECK_THROWS_WITH(add(EntityTable::max_entities), contains("more than 16777216 values"));
}

}  // namespace
}  // namespace perdure::test
