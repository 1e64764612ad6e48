// One process's use of a SQLite store: store_user MODE FILE [NAME].

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <thread>

#include "runtime/store/connection.hpp"

namespace {

using namespace perdure;
using namespace perdure::detail;

constexpr TimePoint now{std::chrono::seconds{1'700'000'000}};

bool submit(Connection& store, const std::string& id, const std::string& input = "1") {
  const Reply reply = store.commit({now, {Submission{id, "job", input, 7}}}).replies.at(0);
  if (reply.error) throw Error{*reply.error};
  return reply.changed;
}

void join(Connection& store) { store.join({std::to_string(getpid()), "build", {"job"}}); }

/// Prints each id that it was the one to make.
void contend(Connection& store, const std::string& name) {
  for (int i = 0; i < 10; ++i) {
    for (const auto& id : {name + "-" + std::to_string(i), "shared-" + std::to_string(i)}) {
      if (submit(store, id)) std::cout << id << std::endl;
    }
  }
}

/// Writes without a rest until it is killed, and prints the journal's length after each commit.
void work(Connection& store) {
  join(store);
  submit(store, "busy");
  const Claim claim = store.poll(now, 1).claims.at(0);
  for (std::uint64_t at = claim.entries;; at += 2) {
    store.commit({.now = now,
                  .writes = {{.lease = claim.lease,
                              .entries = {{at, EntryKind::step, 1, now},
                                          {at + 1, EntryKind::step_succeeded, 1, now}}}},
                  .sync = at % 4 == 0});
    std::cout << at + 2 << std::endl;
  }
}

/// Joins, and forks a child that lives until a byte comes through the FIFO.
void fork_and_wait(Connection& store, const std::string& fifo) {
  join(store);
  const int channel = open(fifo.c_str(), O_RDONLY);
  char byte = 0;
  if (fork() == 0) _exit(static_cast<int>(read(channel, &byte, 1)));
  std::cout << "joined" << std::endl;
  pause();
}

/// Joins, reads each of the store's files as a step might, and submits until it is killed.
void read_files(Connection& store, const std::filesystem::path& path) {
  join(store);
  submit(store, "before");
  for (const auto& file : std::filesystem::directory_iterator{path.parent_path()}) {
    std::ifstream{file.path()}.get();
  }
  std::cout << "read" << std::endl;
  for (int i = 0;; ++i) {
    submit(store, "after-" + std::to_string(i));
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
}

/// Submits until the disk is full, and goes on after removing the file `ballast`.
void fill_disk(Connection& store, const std::string& ballast) {
  const std::string input(20'000, '1');
  int made = 0;
  try {
    while (submit(store, std::to_string(made), input)) ++made;
  } catch (const Error& error) {
    std::cout << (error.code() == Errc::unavailable ? "unavailable: " : "") << error.what() << '\n';
  }
  const auto count_whole = [&] {
    int whole = 0;
    for (const auto& task : store.list({.limit = 1000})) {
      whole += int{store.read_input(task.key) == input};
    }
    return whole;
  };
  if (made > 0 && count_whole() == made) std::cout << "all kept\n";
  std::filesystem::remove(ballast);
  if (submit(store, std::to_string(made), input) && count_whole() == made + 1) {
    std::cout << "went on\n";
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 3) return 2;
  const std::string mode = arguments[1];
  const std::string name = count > 3 ? arguments[3] : "";
  if (mode == "mute") close(STDOUT_FILENO);
  const auto store = Connection::open(sqlite(arguments[2]));
  if (mode == "mute") contend(*store, name);
  if (mode == "join") join(*store);
  if (mode == "contend") contend(*store, name);
  if (mode == "work") work(*store);
  if (mode == "fork") fork_and_wait(*store, name);
  if (mode == "read") read_files(*store, arguments[2]);
  if (mode == "fill") fill_disk(*store, name);
} catch (const Error& error) {
  std::cerr << (error.code() == Errc::store_in_use ? "in use: " : "") << error.what() << '\n';
  return 1;
}
