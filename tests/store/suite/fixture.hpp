#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "runtime/store/connection.hpp"
#include "tests/support/catch.hpp"

namespace perdure::test {

using namespace detail;
using namespace std::chrono_literals;
using Action = Control::Action;
using Ids = std::vector<std::string>;

/// A new, empty store of the kind under test.
Store fresh_store();

inline constexpr TimePoint start_of_test{1'700'000'000s};

/// A store with a client, a worker that defines "job" and "other", and a clock that tests set.
struct StoreFixture {
  Store store = fresh_store();
  std::shared_ptr<Connection> client = Connection::open(store);
  std::shared_ptr<Connection> worker;
  TimePoint now = start_of_test;
  int workers = 0;

  StoreFixture() { replace_worker(); }

  void replace_worker(const std::string& build = "build-1", const Ids& names = {"job", "other"}) {
    if (worker) worker->leave();
    worker = Connection::open(store);
    worker->join({.id = "worker-" + std::to_string(++workers), .build_id = build, .names = names});
  }

  static Submission job(const std::string& id, const SubmitOptions& options = {},
                        const std::string& name = "job") {
    return {.id = id, .name = name, .input = "1", .cookie = 7, .options = options};
  }

  Reply ask(const Request& request) {
    return client->commit({.now = now, .requests = {request}}).replies.at(0);
  }

  /// The request must succeed. Returns whether it changed anything.
  bool change(const Request& request) {
    const Reply reply = ask(request);
    if (reply.error) FAIL(reply.error->what());
    return reply.changed;
  }

  Error refusal_of(const Request& request) {
    const Reply reply = ask(request);
    REQUIRE_FALSE(reply.changed);
    return reply.error.value_or(Error{Errc{}, "it was not refused"});
  }

  void submit(const std::string& id, const SubmitOptions& options = {},
              const std::string& name = "job") {
    REQUIRE(change(job(id, options, name)));
  }

  /// False if the lease had ended.
  bool write(const TaskWrite& changes) {
    return worker->commit({.now = now, .writes = {changes}}).lost.empty();
  }

  void conclude(Lease lease, TaskStatus status = TaskStatus::succeeded,
                const std::string& result = "2") {
    REQUIRE(write({.lease = lease, .then = Conclusion{status, result}}));
  }

  Poll poll(std::size_t max_claims = 100) { return worker->poll(now, max_claims); }

  Ids claim_ids(std::size_t max_claims = 100) {
    Ids ids;
    for (const Claim& claim : poll(max_claims).claims) ids.push_back(claim.id);
    return ids;
  }

  /// There must be exactly one task to claim.
  Claim claim() {
    const auto claims = poll().claims;
    REQUIRE(claims.size() == 1);
    return claims[0];
  }

  Lease start(const std::string& id, const SubmitOptions& options = {}) {
    submit(id, options);
    return claim().lease;
  }

  TaskRecord task(const std::string& id) {
    const auto found = client->find(id);
    REQUIRE(found);
    return found.value_or(TaskRecord{});
  }

  std::string status(const std::string& id) { return std::string{to_string(task(id).status)}; }
  Lease lease_of(const std::string& id) { return {task(id).key, task(id).generation}; }
  Inbox inbox(const std::string& id) { return client->read_inbox(task(id).key, 0); }
  Failure failure(const std::string& id) {
    return Failure::from_json(client->read_result(task(id).key));
  }

  [[nodiscard]] Entry entry(std::uint64_t position, EntryKind kind = EntryKind::step,
                            const std::string& payload = "") const {
    return {position, kind, position + 1, now, "name", payload};
  }

  static StoredSnapshot snapshot_at(std::uint64_t position) {
    return {"build-1", position, std::string{"\0\xFF'", 3}, {std::byte{0}, std::byte{0xFE}}};
  }
};

inline Ids sorted(Ids ids) {
  std::sort(ids.begin(), ids.end());
  return ids;
}

}  // namespace perdure::test

#define STORE_TEST(name) TEST_CASE_METHOD(StoreFixture, name, "[store]")
