#include <algorithm>
#include <utility>

#include "tests/tasks_command/stage.hpp"

#include <perdure/postgres.hpp>

#include "tests/support/postgres.hpp"

namespace perdure::test {

using namespace detail;

Stage::Stage(Backend backend)
    : backend_(backend),
      location_(backend == Backend::sqlite ? file("tasks.db") : fresh_postgres_url()) {}

Words Stage::command(Words words) const {
  words.insert(words.begin() + 1, {"--store", location_});
  words.insert(words.begin(), {cli(), "tasks"});
  return words;
}

std::string Stage::text(Words words) const {
  const Words line = command(std::move(words));
  const Outcome outcome = run(line);
  CAPTURE(line, outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

Json Stage::json(Words words) const {
  words.insert(words.begin() + 1, "--json");
  Json answer = Json::parse(text(std::move(words)));
  CHECK(answer.at("format_version") == 1);
  return answer;
}

std::string Stage::refusal(Words words, int status) const {
  const Words line = command(std::move(words));
  const Outcome outcome = run(line);
  CAPTURE(line, outcome.out, outcome.err);
  CHECK(outcome.status == status);
  return outcome.err;
}

Words Stage::listed(Words options) const {
  options.insert(options.begin(), "list");
  const Json answer = json(std::move(options));
  Words ids;
  for (const Json& task : answer.at("tasks")) ids.push_back(task.at("id"));
  return ids;
}

Connection& Stage::store() {
  if (!store_) {
    store_ =
        Connection::open(backend_ == Backend::sqlite ? sqlite(location_) : postgres(location_));
  }
  return *store_;
}

void Stage::join() {
  if (std::exchange(joined_, true)) return;
  store().join({"worker-1", "b1", {"fulfil", "ship"}, std::chrono::minutes{10}});
}

void Stage::submit(const Words& ids, const std::string& name, const std::string& input,
                   const SubmitOptions& options) {
  Batch batch{.now = stage_time};
  for (const std::string& id : ids) {
    batch.requests.emplace_back(Submission{id, name, input, 7, options, false});
  }
  const std::vector<Reply> replies = store().commit(batch).replies;
  REQUIRE(std::ranges::all_of(replies, &Reply::changed));
}

Lease Stage::claim() {
  join();
  const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  const Poll poll = store().poll(std::max(now, stage_time), 10);
  REQUIRE(poll.claims.size() == 1);
  return poll.claims[0].lease;
}

Lease Stage::start(const std::string& id, const std::string& input) {
  submit({id}, "fulfil", input);
  return claim();
}

void Stage::write(TaskWrite write) {
  std::uint64_t& position = positions_[write.lease.task];
  for (Entry& each : write.entries) each.position = position++;
  if (std::holds_alternative<Continuation>(write.then)) position = 0;
  Batch batch{.now = stage_time};
  batch.writes.push_back(std::move(write));
  REQUIRE(store().commit(batch).lost.empty());
}

void Stage::conclude(Lease lease, TaskStatus status, const std::string& result) {
  write({.lease = lease, .then = Conclusion{status, result}});
}

TaskRecord Stage::record(const std::string& id) {
  const auto task = store().find(id);
  REQUIRE(task.has_value());
  return task.value_or(TaskRecord{});
}

Entry entry(EntryKind kind, std::uint64_t sequence, std::string name, std::string payload) {
  return {0, kind, sequence, stage_time, std::move(name), std::move(payload)};
}

std::string failure(Errc code, std::string message) {
  return Failure{.code = code, .message = std::move(message)}.to_json();
}

}  // namespace perdure::test
