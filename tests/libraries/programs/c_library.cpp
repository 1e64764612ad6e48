// The C library.

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "program.hpp"

namespace suite {
namespace {

PROGRAM(c_rand_shuffle, outside_state) {
  std::string deck = "abcdefghijklmnop";
  std::srand(7);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = deck.size() - 1; i > 0; --i)
      std::swap(deck[i], deck[std::rand() % (i + 1)]);
    yield();
  }
  return deck;
}

PROGRAM(c_lrand48_unseeded, outside_state) {
  long sum = 0;
  for (int round = 0; round < rounds; ++round) {
    sum += ::lrand48() % 1000;
    yield();
  }
  return text(sum);
}

PROGRAM(c_reentrant_random, hazard_free) {
  unsigned seed = 7;
  unsigned short state[3] = {1, 2, 3};
  double sum = 0;
  for (int round = 0; round < rounds; ++round) {
    sum += ::rand_r(&seed) % 100 + ::erand48(state);
    yield();
  }
  return text(sum);
}

PROGRAM(c_strtok_path, outside_state) {
  char path[] = "usr/share/dict";
  std::string initials;
  for (const char* part = std::strtok(path, "/"); part; part = std::strtok(nullptr, "/")) {
    initials += part[0];
    yield();
  }
  return initials;
}

PROGRAM(c_strtok_r_numbers, hazard_free) {
  char line[] = "1.5 2.25 4e3";
  char* rest = nullptr;
  double sum = 0;
  for (char* word = ::strtok_r(line, " ", &rest); word; word = ::strtok_r(nullptr, " ", &rest)) {
    sum += std::strtod(word, nullptr);
    yield();
  }
  return text(sum);
}

PROGRAM(c_longjmp_on_error, outside_state) {
  std::jmp_buf bad_input;
  if (setjmp(bad_input) != 0) return "rejected";
  for (const char* letter = "12x"; *letter != '\0'; ++letter) {
    if (*letter > '9') std::longjmp(bad_input, 1);
    yield();
  }
  return "accepted";
}

PROGRAM(c_thread_key, outside_state) {
  pthread_key_t key{};
  ::pthread_key_create(&key, nullptr);
  int depth = 5;
  ::pthread_setspecific(key, &depth);
  yield();
  const int* found = static_cast<int*>(::pthread_getspecific(key));
  return text(found != nullptr ? *found : -1);
}

PROGRAM(c_working_directory, outside_state) {
  ::mkdir("run", 0700);
  if (::chdir("run") != 0) return "no folder";
  std::fclose(std::fopen("started", "w"));
  yield();
  return text(::access("started", F_OK));
}

PROGRAM(c_time_zone, outside_state) {
  ::setenv("TZ", "XXX-9", 1);
  ::tzset();
  int hours = 0;
  for (std::time_t day = 0; day < rounds; ++day) {
    const std::time_t noon = day * 86'400 + 43'200;
    hours += std::localtime(&noon)->tm_hour;
    yield();
  }
  return text(hours);
}

PROGRAM(c_locale, outside_state) {
  std::setlocale(LC_ALL, "C.UTF-8");
  yield();
  return text(std::mbstowcs(nullptr, "gr\xc3\xbc\xc3\x9f", 0));
}

PROGRAM(c_open_file, outside_state) {
  std::FILE* file = std::fopen("squares.txt", "w");
  for (int round = 0; round < rounds; ++round) {
    std::fprintf(file, "%d\n", round * round);
    yield();
  }
  const long size = std::ftell(file);
  std::fclose(file);
  return text(size);
}

PROGRAM(c_file_for_each_round, hazard_free) {
  long size = 0;
  for (int round = 0; round < rounds; ++round) {
    std::FILE* file = std::fopen("squares.txt", "a");
    std::fprintf(file, "%d\n", round * round);
    size = std::ftell(file);
    std::fclose(file);
    std::printf("wrote %ld bytes\n", size);
    yield();
  }
  return text(size);
}

PROGRAM(c_malloc_buffer, outside_state) {
  auto* counts = static_cast<int*>(std::calloc(10, sizeof(int)));
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 100; ++i) ++counts[i * i % 10];
    yield();
  }
  const int sixes = counts[6];
  std::free(counts);
  return text(sixes);
}

int compare_doubles(const void* first, const void* second) {
  const double a = *static_cast<const double*>(first);
  const double b = *static_cast<const double*>(second);
  return a < b ? -1 : a > b;
}

PROGRAM(c_qsort_and_math, hazard_free) {
  double samples[300];
  std::string medians;
  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < 300; ++i) samples[i] = std::sin(i + round) * std::exp(-i / 90.0);
    std::qsort(samples, 300, sizeof(double), compare_doubles);
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.9g ", samples[150]);
    medians += digits;
    yield();
  }
  return medians;
}

PROGRAM(c_calendar, hazard_free) {
  std::string dates;
  for (std::time_t month = 0; month < rounds; ++month) {
    const std::time_t moment = 1'700'000'000 + month * 30 * 86'400;
    std::tm parts{};
    ::gmtime_r(&moment, &parts);
    char date[32];
    std::strftime(date, sizeof date, "%F ", &parts);
    dates += date;
    yield();
  }
  return dates;
}

PROGRAM(c_rounding_mode, outside_state) {
  std::fesetround(FE_DOWNWARD);
  volatile double half = 2.75;
  yield();
  return text(std::lrint(half));
}

PROGRAM(c_processor_time, outside_state) {
  while (std::clock() < CLOCKS_PER_SEC / 10) {
  }
  const std::clock_t start = std::clock();
  yield();
  return text(std::clock() >= start);
}

PROGRAM(c_named_output, outside_state) {
  FILE* volatile out = stdout;
  for (int round = 0; round < rounds; ++round) {
    std::fprintf(out, "round %d\n", round);
    yield();
  }
  return "";
}

}  // namespace
}  // namespace suite
