// usage: tasks-speed FOLDER|--postgres [PARKED_TASKS]
// Times tasks beside a bare commit of the same store, and checks each result.

#include <libpq-fe.h>
#include <sqlite3.h>

#include <perdure/postgres.hpp>
#include <perdure/runtime.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <thread>

#include "bench/stopwatch.hpp"
#include "tests/support/postgres.hpp"

namespace {

using namespace std::chrono_literals;
using perdure::Context;
using perdure::bench::Stopwatch;
using Server = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Answer = std::unique_ptr<PGresult, decltype(&PQclear)>;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error{what};
}

/// Makes stores, and one-row commits to compare them with.
class Ground {
 public:
  explicit Ground(const std::string& where)
      : folder_(std::filesystem::path{where} / "tasks-speed.d") {
    if (where == "--postgres") {
      cluster_.emplace(std::vector<std::string>{"fsync=on"});
    } else {
      std::filesystem::remove_all(folder_);
      std::filesystem::create_directories(folder_);
    }
  }

  perdure::Store new_store() {
    location_ = cluster_ ? cluster_->new_database() : new_file().string();
    return cluster_ ? perdure::postgres(location_) : perdure::sqlite(location_);
  }

  /// The tables and indexes of the last store, which must be closed.
  [[nodiscard]] double store_bytes() const {
    if (!cluster_) return static_cast<double>(std::filesystem::file_size(location_));
    const Server server{PQconnectdb(location_.c_str()), PQfinish};
    const Answer size{PQexec(server.get(),
                             "SELECT sum(pg_total_relation_size(oid)) FROM pg_class"
                             " WHERE relnamespace = 'perdure'::regnamespace AND relkind = 'r'"),
                      PQclear};
    return std::stod(PQgetvalue(size.get(), 0, 0));
  }

  double commit_seconds() {
    constexpr int commits = 2000;
    const auto time = [&](const auto& commit) {
      Stopwatch watch;
      for (int i = 0; i < commits; ++i) require(commit(), "a bare commit failed");
      return watch.lap() / commits;
    };
    const char* const create = "CREATE TABLE bare (n integer)";
    const char* const insert = "INSERT INTO bare VALUES (1)";
    if (cluster_) {
      const Server server{PQconnectdb(cluster_->new_database().c_str()), PQfinish};
      PQclear(PQexec(server.get(), create));
      PQclear(PQprepare(server.get(), "", insert, 0, nullptr));
      return time([&] {
        const Answer result{PQexecPrepared(server.get(), "", 0, nullptr, nullptr, nullptr, 0),
                            PQclear};
        return PQresultStatus(result.get()) == PGRES_COMMAND_OK;
      });
    }
    sqlite3* file = nullptr;
    sqlite3_open(new_file().c_str(), &file);
    for (const char* sql : {"PRAGMA journal_mode=WAL", "PRAGMA synchronous=FULL", create}) {
      sqlite3_exec(file, sql, nullptr, nullptr, nullptr);
    }
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(file, insert, -1, &statement, nullptr);
    const double seconds = time([&] {
      return sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
    });
    sqlite3_finalize(statement);
    sqlite3_close(file);
    return seconds;
  }

 private:
  std::filesystem::path new_file() { return folder_ / std::to_string(++files_); }

  std::filesystem::path folder_;
  std::optional<perdure::test::PostgresCluster> cluster_;
  int files_ = 0;
  std::string location_;
};

int count_steps(Context& ctx, int steps, bool waits) {
  int done = 0;
  for (; done < steps; ++done) ctx.step("empty", [] {});
  if (waits) ctx.publish("waiting", true), ctx.receive("go");
  return done;
}

double step_seconds(Ground& ground, int tasks, int steps) {
  perdure::Runtime runtime{{.store = ground.new_store()}};
  runtime.define("steps", count_steps);
  runtime.start();
  Stopwatch watch;
  std::vector<perdure::Handle<int>> handles;
  handles.reserve(static_cast<std::size_t>(tasks));
  for (int i = 0; i < tasks; ++i)
    handles.push_back(runtime.submit<int>("steps", std::to_string(i), steps, false));
  for (const auto& handle : handles) require(handle.get() == steps, "a task's result is wrong");
  return watch.lap() / (tasks * steps);
}

/// From the start of a runtime until a waiting task of that age has taken a signal and ended.
double recovery_seconds(Ground& ground, int steps) {
  const perdure::Store store = ground.new_store();
  {
    perdure::Runtime runtime{{.store = store}};
    runtime.define("steps", count_steps);
    runtime.start();
    require(runtime.submit("steps", "aged", steps, true)
                .wait_published<bool>("waiting", 1h)
                .has_value(),
            "the task did not get to its wait");
  }
  perdure::Runtime runtime{{.store = store}};
  runtime.define("steps", count_steps);
  runtime.signal("aged", "go");
  Stopwatch watch;
  runtime.start();
  require(runtime.handle<int>("aged").get() == steps, "the recovered task's result is wrong");
  require(runtime.counters().recoveries_from_snapshot == 1, "the task did not use its snapshot");
  return watch.lap();
}

long peak_resident_mib() {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  long kib = 0;
  status >> kib;
  return kib / 1024;
}

void park(Ground& ground, int count) {
  constexpr int batch = 1000;
  perdure::Runtime runtime{{.store = ground.new_store()}};
  runtime.define("parked", [](Context& ctx, int n) { return n + ctx.receive<int>("wake"); });
  runtime.define("spawner", [](Context& ctx, int from, int until) {
    const int next = std::min(from + batch, until);
    for (int n = from; n < next; ++n) ctx.spawn({.id = std::to_string(n)}, "parked", n).detach();
    if (next < until) ctx.continue_as_new(next, until);
  });
  runtime.start();
  Stopwatch watch;
  runtime.submit("spawner", "spawner", 0, count).get();
  while (runtime.counters().tasks_started <= static_cast<std::uint64_t>(count))
    std::this_thread::sleep_for(100ms);
  const double seconds = watch.lap();
  for (int n = 0; n < count; n += std::max(count / 100, 1)) {
    runtime.signal(std::to_string(n), "wake", 1);
    require(runtime.handle<int>(std::to_string(n)).get() == n + 1,
            "a woken task's result is wrong");
  }
  std::printf("%d tasks parked in %.0f s, and 100 woken in %.2f s: at most %ld MiB resident\n",
              count, seconds, watch.lap(), peak_resident_mib());
}

template <class Measure>
void report(const char* what, const char* unit, const Measure& ratio) {
  std::array ratios{ratio(), ratio(), ratio()};
  std::ranges::sort(ratios);
  std::printf("%-36s %.3f %s (%.3f to %.3f)\n", what, ratios[1], unit, ratios[0], ratios[2]);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  Ground ground{arguments.at(0)};
  if (arguments.size() > 1) {
    const int count = std::stoi(arguments[1]);
    park(ground, count);
    std::printf("%.0f bytes of the store a task\n", ground.store_bytes() / count);
    return 0;
  }
  // The first snapshot reads debug info.
  recovery_seconds(ground, 10);
  report("a bare commit", "ms", [&] { return 1000 * ground.commit_seconds(); });
  report("a step of one task", "commits",
         [&] { return step_seconds(ground, 1, 3000) / ground.commit_seconds(); });
  report("a step among 100 tasks", "commits",
         [&] { return step_seconds(ground, 100, 300) / ground.commit_seconds(); });
  std::printf("%.0f bytes of the store a step\n", ground.store_bytes() / (100 * 300));
  const double aged = recovery_seconds(ground, 100'000);
  report("recovery after 100,000 steps", "of that after 10",
         [&] { return aged / recovery_seconds(ground, 10); });
}
