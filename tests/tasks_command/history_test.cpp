#include "runtime/store/history.hpp"

#include <functional>
#include <sstream>

#include "tests/tasks_command/stage.hpp"

namespace perdure::test {
namespace {

using namespace detail;

History history_in(std::string_view content) {
  const TempDir folder;
  write_file(folder / "history.jsonl", content);
  return read_history(folder / "history.jsonl");
}

std::string documented_history() {
  const std::string page = read_file(source_dir() / "docs/history-format.md");
  const std::size_t start = page.find("{\"format\"");
  return page.substr(start, page.find("```", start) - start);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Does something once the first entry has been read and is being written.
class Interruption : public std::stringbuf {
 public:
  explicit Interruption(std::function<void()> action) : action_(std::move(action)) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    if (std::string_view(text, count).starts_with(R"({"position":0,)")) action_();
    return std::stringbuf::xsputn(text, count);
  }

  std::function<void()> action_;
};

TEST_CASE("the documented history reads the same however it was saved", "[history]") {
  const std::string clean = documented_history();
  for (const std::string& content :
       {clean, "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n"),
        "\n" + replaced(clean, "\n", "\n \n"), clean.substr(0, clean.size() - 1),
        replaced(clean, "}\n", " , \"later\": [{}, \"}\"] }\n"), replaced(clean, "\":", "\": ")}) {
    CAPTURE(content);
    History history = history_in(content);
    std::erase(history.entries.at(0).payload, ' ');
    CHECK(history.id + ' ' + history.name == "order-17 fulfil");
    CHECK(history.status == TaskStatus::succeeded);
    CHECK(Json::parse(history.input).dump() == R"({"cents":1250})");
    CHECK(Json::parse(history.result).dump() == R"({"payment":"pay-4"})");
    const TimePoint later = stage_time + std::chrono::milliseconds{250};
    CHECK(history.entries ==
          std::vector<Entry>{{0, EntryKind::step, 1, stage_time, "charge",
                              R"({"arguments":[1250],"digests":["wlDDixigTkxf"]})"},
                             {1, EntryKind::step_succeeded, 1, later, "charge", R"("pay-4")"}});
  }
}

TEST_CASE("a damaged history is refused, with the line", "[history]") {
  const std::string clean = documented_history();
  const auto check = [](const std::string& content, Errc code, const std::string& cause) {
    const Error error = error_from([&] { return history_in(content); });
    CHECK_THAT(error.what(), contains(cause));
    CHECK(error.code() == code);
  };
  const auto with = [&](const std::string& from, const std::string& to) {
    return replaced(clean, from, to);
  };
  check("\n", Errc::unrecognized, "empty");
  check("{\"id\":1}\n", Errc::unrecognized, "line 1");
  check(with("\"version\":2", "\"version\":3"), Errc::unsupported, "version is 3");
  check(with("\"position\":1", "\"position\":2"), Errc::corrupt, "line 3: expected entry 1");
  check(with("\"step\"", "\"leap\""), Errc::corrupt, "line 2: there is no kind");
  check(with("\"sequence\":1", "\"sequence\":-1"), Errc::corrupt, "line 2: \"sequence\"");
  check(with("\"charge\"", "7"), Errc::corrupt, "line 2: \"name\"");
  check(with("\"payload\":", "\"payload\":1,\"payload\":"), Errc::corrupt, "line 2: it has");
  check(with("\"payload\":", "\"payload\":x"), Errc::corrupt, "line 2: it stops being JSON");
  check(with("1250", "1e999"), Errc::corrupt, "line 1: it has a number");
  check(with("1250", std::string(600, '[') + std::string(600, ']')), Errc::corrupt, "nests");
  check(with("\"entries\":2", "\"entries\":3"), Errc::corrupt, "line 4: expected 3 entries");
  check(with("\"succeeded\"", "\"fine\""), Errc::corrupt, "line 4: there is no status");
  check(clean + clean, Errc::corrupt, "line 5: it follows");
  CHECK(error_from([] { return read_history("/no/such/history"); }).code() == Errc::io);

  for (std::size_t size = clean.find(','); size + 1 < clean.size(); ++size) {
    CAPTURE(size);
    REQUIRE(error_from([&] { return history_in(clean.substr(0, size)); }).code() ==
            Errc::truncated);
  }
}

TEST_CASE("a history keeps its payloads, and is whole or fails", "[history]") {
  Stage stage{Backend::sqlite};
  const std::string numbers = "[123456789012345678901234567890,0.10000000000000000001,-0.0,1E+2]";
  const Lease lease = stage.start("a \"b\"", numbers);
  stage.write(
      {.lease = lease,
       .entries = {entry(EntryKind::value, 1, "\\\n", R"({"a\"}":"\\","b":[{}]})"),
                   entry(EntryKind::value, 2, "now", "null"), entry(EntryKind::step, 3, "s"),
                   entry(EntryKind::step_failed, 3, "s", failure(Errc::step_failed, ""))}});
  const TaskRecord task = stage.record("a \"b\"");
  const std::vector<Entry> entries = stage.store().read_journal(task.key, 0);
  const auto write_while = [&](std::function<void()> action) {
    Interruption buffer{std::move(action)};
    std::ostream out{&buffer};
    write_history(out, stage.store(), task);
    return buffer.str();
  };
  const auto fail_task = [&] {
    stage.conclude(lease, TaskStatus::failed, failure(Errc::task_failed, ""));
  };

  SECTION("while the task goes on and ends") {
    const History history = history_in(write_while([&] {
      stage.write({.lease = lease, .entries = {entry(EntryKind::step, 4, "later")}});
      stage.conclude(lease, TaskStatus::succeeded, "{\r\n}");
    }));
    CHECK(history.id == task.id);
    CHECK(history.input == numbers);
    CHECK(history.entries == entries);
    CHECK(history.status == TaskStatus::running);
    CHECK(history.result.empty());
    CHECK(history_in(write_while([] {})).result == "{  }");
  }
  SECTION("while it continues as new") {
    const auto go_on = [&] { stage.write({.lease = lease, .then = Continuation{"2", 4}}); };
    CHECK_THAT(error_from([&] { write_while(go_on); }).what(), contains("continued as new"));
    const History next = history_in(write_while([] {}));
    CHECK(next.input == "2");
    CHECK(next.first_sequence == 4);
  }
  SECTION("while it fails and is retried") {
    const auto retry = [&] {
      fail_task();
      CHECK(stage.json({"retry", task.id}).at("changed") == true);
    };
    CHECK_THAT(error_from([&] { write_while(retry); }).what(), contains("was retried"));
  }
  SECTION("while it is pruned") {
    fail_task();
    const auto prune = [&] { stage.store().prune(TimePoint::max(), {}); };
    CHECK(error_from([&] { write_while(prune); }).code() == Errc::unknown_task);
  }
}

}  // namespace
}  // namespace perdure::test
