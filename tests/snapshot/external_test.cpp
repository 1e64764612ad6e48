// Holding outside things: External, InputFile, AppendFile and outside.

#include <perdure/coroutine.hpp>
#include <perdure/files.hpp>

#include <csignal>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace perdure::test {
namespace {

namespace fs = std::filesystem;

constexpr int killed = 128 + SIGKILL;

/// A folder for tests/programs/external, with lines shorter and longer than a stream's buffer.
class Job {
 public:
  explicit Job(const std::string& compiler = "GNU")
      : program_(build_dir() / "programs" / compiler / "external") {
    int number = 0;
    for (const std::size_t length : {5, 0, 40'000, 7, 9'000, 9'000, 1}) {
      const std::string line = std::string(length, static_cast<char>('a' + number)) + '\n';
      input += line;
      expected += std::to_string(++number) + ' ' + line;
    }
    write_file(folder / "in", input);
  }

  [[nodiscard]] Outcome step(const std::string& unsaved_steps = "2") const {
    return run({program_, folder.path(), unsaved_steps});
  }
  [[nodiscard]] Outcome step_without_serializer() const {
    return run({program_, folder.path(), "0", "no-serializer"});
  }

  TempDir folder;
  std::string input;
  std::string expected;

 private:
  std::string program_;
};

TEST_CASE("input goes on at its offset, and output appears once, across kills") {
  const Job job{GENERATE("GNU", "Clang")};
  for (int line = 1; line <= 7; ++line) {
    const Outcome outcome = job.step();
    CAPTURE(outcome.err);
    REQUIRE(outcome.status == killed);
    CHECK(outcome.out.starts_with("line " + std::to_string(line) + " has "));
  }
  // The last status counts the blocks that logging left behind in the coroutine's heap.
  CHECK(job.step().status == 0);
  CHECK(read_file(job.folder / "out") == job.expected);
}

TEST_CASE("a resume is refused, and no file changed, when a file is not as it was") {
  const Job job;
  for (int i = 0; i < 3; ++i) REQUIRE(job.step().status == killed);
  std::string input = job.input;
  std::string output = read_file(job.folder / "out");
  const std::string right_output = output;

  std::string cause = "/in: it has changed since the snapshot";
  SECTION("input of the same size") { input[input.size() / 2] = '!'; }
  SECTION("longer input") { input += "more\n"; }
  SECTION("other output") {
    output = GENERATE_COPY(std::string{"short"}, std::string(output.size(), '!'));
    cause = "/out: it no longer has the ";
  }
  write_file(job.folder / "in", input);
  write_file(job.folder / "out", output);

  const Outcome refused = job.step();
  CHECK(refused.status == 100 + static_cast<int>(Errc::resume_refused));
  CHECK_THAT(refused.err, contains(cause));
  CHECK(read_file(job.folder / "out") == output);

  // A copy with the same content will do.
  fs::remove(job.folder / "in");
  CHECK_THAT(job.step().err,
             contains(cause.starts_with("/in") ? "/in: opening failed" : "cannot resume"));
  write_file(job.folder / "in", job.input);
  write_file(job.folder / "out", right_output);
  CHECK(job.step().status == killed);
}

TEST_CASE("an External with no serializer stops a snapshot and a resume") {
  const Job job;
  const Outcome snapshot = job.step_without_serializer();
  CHECK(snapshot.status == 100 + static_cast<int>(Errc::snapshot_refused));
  CHECK_THAT(snapshot.err, contains("register_serializer<(anonymous namespace)::Counter>"));

  REQUIRE(job.step().status == killed);
  const std::string output = read_file(job.folder / "out");
  CHECK(job.step_without_serializer().status == 100 + static_cast<int>(Errc::resume_refused));
  CHECK(read_file(job.folder / "out") == output);
}

TEST_CASE("an External owns one object on the process heap") {
  const auto shared = std::make_shared<int>();
  Coroutine<bool> holder{[&](Yield<bool>& yield) {
    External<std::shared_ptr<int>> first{shared};
    const External<std::vector<int>> numbers{std::size_t{100}};
    yield(owner_of(numbers->data()) == Owner{});
    const auto second = std::move(first);
    yield(*second == shared);
    yield(*first == shared);  // NOLINT(bugprone-use-after-move)
  }};
  for (int i = 0; i < 2; ++i) {
    holder.next();
    CHECK(holder.value());
    CHECK(shared.use_count() == 2);
  }
  CHECK(error_from([&] { holder.next(); }).code() == Errc::invalid_state);
  CHECK(shared.use_count() == 1);
}

TEST_CASE("InputFile and AppendFile are standard streams") {
  const TempDir folder;
  write_file(folder / "file", "12 ");
  {
    AppendFile out{folder / "file"};
    out << 3.5 << ' ' << std::string(20'000, 'x') << " end";
    CHECK(out.tellp() == 20'011);
    CHECK_THAT(error_from([&] { AppendFile{folder / "file"}; }).what(),
               contains("another AppendFile has it open"));
  }

  InputFile in{folder / "file"};
  int whole = 0;
  double fraction = 0;
  std::string word;
  in >> whole >> fraction >> word;
  CHECK(whole * fraction == 42);
  CHECK(in.tellg() == 20'007);
  in.seekg(-2, std::ios::end) >> word;
  CHECK(word == "nd");
  CHECK(in.eof());
  in.seekg(1) >> whole;
  CHECK(whole == 2);
  in.seekg(6).peek();
  CHECK(in.unget().get() == '5');

  AppendFile{folder / "file", AppendFile::Start::empty} << "anew";
  CHECK(read_file(folder / "file") == "anew");

  CHECK_THAT(error_from([&] { InputFile{folder / "none"}; }).what(),
             contains("none: opening failed: No such file"));
  CHECK_THAT(error_from([&] { InputFile{folder.path()}; }).what(), contains("not a regular file"));
}

TEST_CASE("a resume that fails at its last step can be tried again") {
  int failures = 1;
  register_serializer<long>({.save = [](long& number) { return std::to_string(number); },
                             .load =
                                 [](std::string_view text) {
                                   return std::make_unique<long>(std::stol(std::string{text}));
                                 },
                             .resumed =
                                 [&](long&) {
                                   if (failures-- > 0) throw std::runtime_error{"not yet"};
                                 }});
  Coroutine<long> holder{[](Yield<long>& yield) {
    const std::vector<long> own(100, 1);
    const External<long> number{41};
    yield(0);
    yield(*number + own.back());
  }};
  holder.next();
  const Snapshot snapshot = holder.snapshot();
  holder.stop();
  CHECK_THROWS_WITH(Coroutine<long>::resume(snapshot), "not yet");
  holder = Coroutine<long>::resume(snapshot);
  holder.next();
  CHECK(holder.value() == 42);
}

}  // namespace
}  // namespace perdure::test
