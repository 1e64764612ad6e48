// Boost.

#include <boost/circular_buffer.hpp>
#include <boost/dynamic_bitset.hpp>
#include <boost/filesystem/operations.hpp>
#include <boost/multiprecision/cpp_int.hpp>
#include <boost/pool/pool_alloc.hpp>
#include <list>
#include <numeric>

#include "program.hpp"

namespace suite {
namespace {

PROGRAM(boost_big_fibonacci, hazard_free) {
  boost::multiprecision::cpp_int before = 0;
  boost::multiprecision::cpp_int now = 1;
  for (int n = 1; n <= 200 * rounds; ++n) {
    before += now;
    before.swap(now);
    if (n % 200 == 0) yield();
  }
  return now.str();
}

PROGRAM(boost_sliding_window, hazard_free) {
  boost::circular_buffer<int> window(16);
  boost::dynamic_bitset<> alarms;
  for (int reading = 1; reading <= 40 * rounds; ++reading) {
    window.push_back(reading * 29 % 53);
    alarms.push_back(std::accumulate(window.begin(), window.end(), 0) > 420);
    if (reading % 40 == 0) yield();
  }
  return text(alarms.count());
}

// The allocator's pool is a singleton.
PROGRAM(boost_pooled_list, outside_state) {
  std::list<int, boost::fast_pool_allocator<int>> queue;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 20; ++i) queue.push_back(round * i);
    queue.pop_front();
    yield();
  }
  return text(std::accumulate(queue.begin(), queue.end(), 0));
}

PROGRAM(boost_filesystem_folders, hazard_free) {
  boost::filesystem::path folder = "archive";
  for (int round = 0; round < rounds; ++round) {
    folder /= "level" + std::to_string(round);
    boost::filesystem::create_directories(folder);
    yield();
  }
  return text(folder.string(), boost::filesystem::is_directory(folder));
}

}  // namespace
}  // namespace suite
