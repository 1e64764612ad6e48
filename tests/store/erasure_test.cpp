// Pruned data must be gone from the bytes of a store's files.

#include <algorithm>
#include <array>
#include <random>

#include "runtime/store/sqlite/page_scrubbing.hpp"
#include "tests/store/store_file.hpp"

namespace perdure::test {
namespace {

const std::string marker = "SECRET";

std::string marked(std::size_t size, const std::string& word = marker) {
  std::string text = word;
  while (text.size() < size) text += word;
  return text;
}

std::size_t markers_in(const StoreFile& file) {
  std::size_t count = 0;
  for (const auto& [name, bytes] : file.contents()) {
    for (auto at = bytes.find(marker); at != std::string::npos; at = bytes.find(marker, at + 1)) {
      ++count;
    }
  }
  return count;
}

void submit_and_cancel(Connection& store) {
  store.commit(submitting_input("a", marked(13'000)));
  store.commit({start_of_test, {Control{"a", Action::cancel}}});
}

/// Gives a task some of everything, made of `word`, and then continues or ends it.
TaskWrite any_last_write(Connection& store, const Claim& claim, const std::string& word,
                         std::mt19937& random) {
  const auto payload = [&] { return marked(random() % (random() % 10 == 0 ? 20'000 : 300), word); };
  TaskWrite write{.lease = claim.lease,
                  .entries = {{0, EntryKind::step_succeeded, 1, start_of_test, word, payload()}},
                  .input = payload(),
                  .published = {{word, payload()}},
                  .snapshot = StoredSnapshot{"build", 1, payload(), {}},
                  .then = Conclusion{TaskStatus::failed, payload()}};
  for (const Message& message : store.read_inbox(claim.lease.task, 0).messages) {
    if (random() % 2 == 0) write.consumed.push_back(message.number);
  }
  if (random() % 4 == 0) write.then = Continuation{payload(), 2};
  return write;
}

FILE_TEST("nothing of a pruned task stays in the files, among tasks that are kept") {
  const unsigned seed = GENERATE(range(0U, 3U));
  CAPTURE(seed);
  std::mt19937 random{seed};
  const auto worker = open();
  const auto client = open();
  worker->join(some_worker);
  const auto word_of = [](const std::string& id) { return id.ends_with(marker) ? marker : "kept"; };

  Batch batch{.now = start_of_test, .sync = false};
  for (int i = 0; i < 1500; ++i) {
    const std::string word = random() % 3 == 0 ? marker : "kept";
    const std::string id = std::to_string(random()) + word;
    batch.requests.emplace_back(Submission{
        id, "job", marked(random() % 500, word), 7, {word, word, static_cast<int>(random() % 50)}});
    batch.requests.emplace_back(Signal{id, word, marked(random() % 500, word), id});
  }
  client->commit(batch);
  batch.requests.clear();
  do {
    batch.writes.clear();
    for (const Claim& claim : worker->poll(start_of_test, 20).claims) {
      batch.writes.push_back(any_last_write(*worker, claim, word_of(claim.id), random));
    }
    worker->commit(batch);
  } while (!batch.writes.empty());
  REQUIRE(markers_in(*this) > 10'000);

  Connection& pruner = seed == 0 ? *worker : *client;
  const std::uint64_t pruned = pruner.prune(TimePoint::max(), {.queue = marker});
  CHECK(markers_in(*this) == 0);
  CHECK(ids_in(pruner).size() == 1500 - pruned);
  CHECK(sql("PRAGMA integrity_check") == "ok");
}

FILE_TEST("a stale copy in a page does not come back from the cache after a prune") {
  open()->commit(submitting("a"));
  const auto page = std::stoul(sql("SELECT rootpage FROM sqlite_schema WHERE name = 'inputs'"));
  write_file(path, read_file(path).replace(page * 4096 - 2048, marker.size(), marker));
  const auto store = open();
  store->commit(submitting("b"));
  REQUIRE(markers_in(*this) == 2);
  store->prune(start_of_test, {});
  store->commit(submitting("c"));
  CHECK(markers_in(*this) == 0);
}

FILE_TEST("scrubbing spares every page that only looks as if it had rows") {
  // No rows, and unused from the header to the end.
  std::vector<std::uint8_t> page(4096, 'x');
  std::ranges::copy(std::array{13, 0, 0, 0, 0, 0x10, 0, 0}, page.begin());
  write_file(path, "");
  const sqlite_store::LockedFile store{path};
  CHECK(std::ranges::count(scrubbed(page, store).value_or(page), 0) == 4094);

  SECTION("a page of auto-vacuum's map") { page[0] = 2; }
  SECTION("an overflow page of a huge store") { fs::resize_file(path, std::uint64_t{900} << 30); }
  CHECK_FALSE(scrubbed(page, store));
}

FILE_TEST("what version 1 left in free pages is gone once the store is migrated") {
  copy_store_of_version_1();
  sql("PRAGMA secure_delete=FAST; INSERT INTO inputs VALUES (99, '" + marked(130'000) +
      "'); DELETE FROM inputs WHERE task = 99");
  REQUIRE(markers_in(*this) > 1000);
  const auto store = open();
  CHECK(store->prune(TimePoint::min(), {}) == 0);
  CHECK(markers_in(*this) == 0);
}

FILE_TEST("a prune that a reader keeps from erasing says so, and the next one erases") {
  const auto store = open();
  submit_and_cancel(*store);
  {
    PlainSqlite reader{path};
    reader.run("BEGIN; SELECT count(*) FROM tasks");
    const Error error = error_from([&] { store->prune(TimePoint::max(), {}); });
    CHECK(error.code() == Errc::unavailable);
    CHECK_THAT(error.what(), contains("prune again"));
  }
  REQUIRE(markers_in(*this) > 1000);
  CHECK(store->prune(TimePoint::max(), {}) == 0);
  CHECK(markers_in(*this) == 0);
}

FILE_TEST("a prune erases beside a worker that writes without a rest") {
  Process worker{user("work")};
  await_output(worker);
  const auto store = open();
  submit_and_cancel(*store);
  CHECK(store->prune(TimePoint::max(), {}) == 1);
  CHECK(worker.kill().err == "");
  CHECK(markers_in(*this) == 0);
}

}  // namespace
}  // namespace perdure::test
