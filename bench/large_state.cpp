// usage: large-state vector|blocks MIB FILE
//
// Builds a state of MIB mebibytes, as one vector or as a list of small blocks, and saves it to
// FILE. It then executes itself anew to resume from FILE, and fails unless the state is whole.

#include <sys/resource.h>
#include <unistd.h>

#include <perdure/coroutine.hpp>

#include <array>
#include <chrono>
#include <cstdio>
#include <list>
#include <string>
#include <vector>

namespace {

using Holder = perdure::Coroutine<bool>;
using Record = std::array<std::uint64_t, 6>;

/// Half of each number is noise, so that the state compresses to about half.
std::uint64_t number_at(std::uint64_t index) { return index * 0x9e3779b97f4a7c15 >> 32; }

Record record_at(std::uint64_t index) {
  Record record{};
  for (std::uint64_t i = 0; i < record.size(); ++i)
    record[i] = number_at(index * record.size() + i);
  return record;
}

template <class Records>
void hold(perdure::Yield<bool>& yield, std::uint64_t count) {
  Records records(count);
  std::uint64_t index = 0;
  for (Record& record : records) record = record_at(index++);
  yield(true);

  bool is_whole = true;
  index = 0;
  for (const Record& record : records) is_whole &= record == record_at(index++);
  yield(is_whole && index == count);
}

template <class Work>
auto measured(const char* what, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  auto result = work();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  std::printf("  %-7s %6.2f s, peak memory %5ld MiB\n", what, time.count(), usage.ru_maxrss / 1024);
  std::fflush(stdout);
  return result;
}

void save(const std::string& shape, std::uint64_t mebibytes, const char* file) {
  std::printf("%s, %lu MiB\n", shape.c_str(), mebibytes);
  const std::uint64_t bytes = mebibytes << 20;
  constexpr std::uint64_t list_node_bytes = sizeof(Record) + 2 * sizeof(void*);
  Holder holder = shape == "vector" ? Holder{hold<std::vector<Record>>, bytes / sizeof(Record)}
                                    : Holder{hold<std::list<Record>>, bytes / list_node_bytes};
  measured("build", [&] { return holder.next(); });
  measured("save", [&] { return holder.save_snapshot(file); });
}

bool resume(const char* file) {
  Holder holder = measured("resume", [&] { return Holder::resume(perdure::Snapshot::load(file)); });
  std::remove(file);
  return holder.next() && holder.value();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2) return resume(argv[1]) ? 0 : 1;
  if (argc != 4) {
    std::fputs("usage: large-state vector|blocks MIB FILE\n", stderr);
    return 2;
  }
  save(argv[1], std::stoull(argv[2]), argv[3]);
  ::execl("/proc/self/exe", argv[0], argv[3], nullptr);
  return 1;
}
