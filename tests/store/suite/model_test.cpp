#include <cstdlib>
#include <random>

#include "tests/store/suite/fixture.hpp"
#include "tests/store/suite/model.hpp"

namespace perdure::test {
namespace {

/// Does the same random things to a store and to the model, and compares them.
class RandomUse : StoreFixture {
 public:
  explicit RandomUse(unsigned seed) : random_(seed) {
    model_.names = {"job", "other"};
    model_.now = now;
    for (const char* name : {"plain", "rated"}) change_limits(name);
  }

  void act() {
    const unsigned choice = below(100);
    if (choice < 50) {
      commit();
    } else if (choice < 85) {
      check_poll();
    } else if (choice < 93) {
      model_.now = now += 1s * below(4);
    } else if (choice < 95) {
      change_limits(any_queue());
    } else if (choice < 97) {
      const std::string name = any_queue();
      client->pause_queue(name, model_.queues[name].paused = below(3) == 0);
    } else if (choice < 99) {
      const Ids names = below(3) == 0 ? Ids{"job"} : Ids{"job", "other"};
      replace_worker("build-1", names);
      model_.replace_worker({names.begin(), names.end()});
      owned_.clear();
    } else {
      prune();
    }
  }

  void compare() {
    std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> counts;
    const auto records = client->list({.limit = 10'000});
    REQUIRE(records.size() == model_.tasks.size());
    for (const TaskRecord& record : records) {
      CAPTURE(record.id);
      const ModelTask& expected = model_.tasks.at(record.id);
      REQUIRE(record.status == expected.status);
      REQUIRE(record.owner.empty() != expected.held);
      REQUIRE(record.cancel_requested == expected.cancel_requested);
      REQUIRE((record.ended_at == expected.ended_at));
      REQUIRE(client->read_journal(record.key, 0) == expected.journal);
      REQUIRE(gist(client->read_result(record.key)) == expected.result);
      std::multiset<std::string> messages;
      for (const Message& message : client->read_inbox(record.key, 0).messages) {
        messages.insert(describe(message));
      }
      REQUIRE(messages == expected.inbox);
      if (has_ended(record.status)) continue;
      auto& [pending, started] = counts[record.options.queue];
      ++(expected.started ? started : pending);
    }
    for (const QueueRecord& queue : client->queues()) {
      REQUIRE(counts[queue.name] == std::pair{queue.pending, queue.started});
      counts.erase(queue.name);
    }
    REQUIRE(counts.empty());
  }

  int claims = 0;

 private:
  unsigned below(std::size_t bound) { return static_cast<unsigned>(random_() % bound); }
  std::string any_queue() { return below(2) == 0 ? "plain" : "rated"; }
  std::string recent_id() { return std::to_string(ids_ - static_cast<int>(below(12))); }

  void change_limits(const std::string& name) {
    const QueueLimits limits{below(2) * (2 + below(6)), below(2) * (1 + below(4)), below(4),
                             name == "rated" ? 2U : 0U, 3s};
    client->limit_queue(name, model_.queues[name].limits = limits);
  }

  Submission any_submission() {
    SubmitOptions options{any_queue(), std::string(below(3), 'k'), static_cast<int>(below(2))};
    if (below(5) == 0) options.start_at = now + 1s * below(5);
    if (below(8) == 0) options.deadline = now + 1s * below(8);
    return job(below(5) == 0 ? recent_id() : std::to_string(++ids_), options,
               below(3) == 0 ? "other" : "job");
  }

  Request any_request() {
    const unsigned choice = below(10);
    if (choice < 2) return any_submission();
    const std::string id = below(2) == 0 || owned_.empty() ? recent_id() : any_owned()->first;
    if (choice < 6) {
      return Signal{id, "s", std::to_string(below(100)), std::string(below(3), 'k')};
    }
    return Control{recent_id(), static_cast<Action>(below(5))};
  }

  std::map<std::string, Lease>::iterator any_owned() {
    return std::next(owned_.begin(), below(owned_.size()));
  }

  TaskWrite any_write(Lease lease, ModelTask& task, std::vector<Message>& consumed) {
    constexpr EntryKind kinds[] = {EntryKind::step, EntryKind::step_failed, EntryKind::log};
    constexpr TaskStatus ends[] = {TaskStatus::succeeded, TaskStatus::failed, TaskStatus::failed,
                                   TaskStatus::cancelled, TaskStatus::diverged};
    TaskWrite changes{.lease = lease};
    while (below(2) == 0) {
      changes.entries.push_back(
          entry(task.journal.size() + changes.entries.size(), kinds[below(3)], "1"));
    }
    const Inbox seen = worker->read_inbox(lease.task, 0);
    task.unread = false;
    for (const Message& message : seen.messages) {
      if (below(2) == 0) continue;
      changes.consumed.push_back(message.number);
      consumed.push_back(message);
    }
    while (below(5) == 0) changes.spawns.push_back({any_submission(), ++sequence_});
    if (below(10) == 0) changes.detached.push_back(sequence_);
    if (below(10) == 0) changes.cancel_children_before = sequence_;

    const unsigned choice = below(20);
    if (choice < 2) {
      changes.then = Release{std::nullopt, seen.version};
    } else if (choice < 6) {
      changes.then = Release{now + 1s * below(3), seen.version};
    } else if (choice < 7) {
      changes.then = Continuation{std::to_string(below(100)), sequence_ + 1};
    } else if (choice < 13) {
      changes.then = Conclusion{ends[below(5)], std::to_string(below(100))};
    }
    return changes;
  }

  void commit() {
    Batch batch{.now = now, .sync = false};
    for (unsigned i = below(4); i > 0; --i) batch.requests.push_back(any_request());
    std::vector<std::pair<std::string, std::vector<Message>>> writers;
    for (const auto& [id, lease] : owned_) {
      if (below(3) != 0) continue;
      auto& consumed = writers.emplace_back(id, std::vector<Message>{}).second;
      batch.writes.push_back(any_write(lease, model_.tasks.at(id), consumed));
    }

    const Committed committed = (writers.empty() ? client : worker)->commit(batch);
    for (std::size_t i = 0; i < batch.requests.size(); ++i) {
      const Reply& reply = committed.replies.at(i);
      const char* outcome = reply.changed ? "changed" : "unchanged";
      REQUIRE((reply.error ? name_of(reply.error->code()) : outcome) ==
              model_.answer(batch.requests[i]));
    }
    std::vector<Lease> lost;
    for (std::size_t i = 0; i < writers.size(); ++i) {
      const auto& [id, consumed] = writers[i];
      if (!model_.write(id, batch.writes[i], consumed)) {
        lost.push_back(batch.writes[i].lease);
      } else if (batch.writes[i].then.index() != 0) {
        owned_.erase(id);
      }
    }
    REQUIRE(committed.lost == lost);
  }

  void check_poll() {
    const std::size_t most = below(5);
    const Poll found = poll(most);
    model_.cancel_overdue();
    check_news(found);

    REQUIRE(found.claims.size() <= most);
    for (const Claim& claim : found.claims) check_claim(claim);
    const auto has_work = [&](TimePoint at) {
      return std::any_of(model_.tasks.begin(), model_.tasks.end(),
                         [&](const auto& one) { return model_.can_claim(one.second, at); });
    };
    const TimePoint next_at = found.next_at.value_or(now + 10s);
    if (found.claims.size() < most) REQUIRE((!has_work(now) && next_at > now));
    if (most != 0 && next_at > now) REQUIRE_FALSE(has_work(next_at - 1us));
  }

  void check_news(const Poll& found) {
    std::erase_if(owned_, [&](const auto& one) {
      CAPTURE(one.first);
      ModelTask& task = model_.tasks.at(one.first);
      const auto is_in = [&](const std::vector<Lease>& leases) {
        return std::find(leases.begin(), leases.end(), one.second) != leases.end();
      };
      REQUIRE(is_in(found.lost) != task.held);
      if (task.held) REQUIRE(is_in(found.notified) == std::exchange(task.untold, false));
      return !task.held;
    });
  }

  void check_claim(const Claim& claim) {
    CAPTURE(claim.id);
    ModelTask& task = model_.tasks.at(claim.id);
    REQUIRE(model_.can_claim(task, now));
    for (const auto& [id, other] : model_.tasks) {
      if (Model::outranks(other, task) && model_.can_claim(other, now)) FAIL(id << " goes first");
    }
    REQUIRE(claim.lease.generation > task.generation);
    REQUIRE(claim.started == task.claimed_in_run);
    REQUIRE((claim.input == task.input && claim.entries == task.journal.size()));
    task.generation = claim.lease.generation;
    model_.claim(task);
    owned_[claim.id] = claim.lease;
    ++claims;
  }

  void prune() {
    check_poll();
    const auto pruned = std::erase_if(
        model_.tasks, [&](const auto& one) { return one.second.ended_at.value_or(now) < now; });
    REQUIRE(client->prune(now, {}) == pruned);
    for (auto& [id, task] : model_.tasks) {
      if (!model_.tasks.contains(task.attached_to)) task.attached_to.clear();
    }
  }

  std::mt19937 random_;
  Model model_;
  /// The leases that the worker believes it has.
  std::map<std::string, Lease> owned_;
  int ids_ = 0;
  std::uint64_t sequence_ = 0;
};

TEST_CASE("random batches and polls agree with a model of the store", "[store]") {
  const char* const wanted = std::getenv("PERDURE_STORE_SEEDS");
  const auto seeds = static_cast<unsigned>(wanted != nullptr ? std::stoul(wanted) : 8);
  const unsigned seed = GENERATE_COPY(range(0U, seeds));
  CAPTURE(seed);
  RandomUse use{seed};
  for (int step = 1; step <= 400; ++step) {
    CAPTURE(step);
    use.act();
    if (step % 40 == 0) use.compare();
  }
  CHECK(use.claims > 0);
}

}  // namespace
}  // namespace perdure::test
