// Coroutines that come close to a hazard, and must resume.

#include <google/protobuf/duration.pb.h>
#include <perdure/process_state.hpp>

#include <cerrno>
#include <cstring>
#include <ctime>
#include <random>

#include "safety/generated.hpp"
#include "safety/spin_lock.hpp"

namespace cases {

extern int setting;

namespace {

void finished_pointer(Yield& yield) {
  const char* text = heap_text();
  const std::uint64_t hash = mix(mix(0, text), text);
  yield(hash);
  yield(hash + 1);
}

void reloaded_pointer(Yield& yield) {
  for (int round = 0; round < input(); ++round) {
    const char* text = heap_text();
    yield(mix(mix(round, text), text));
  }
}

void declared_later(Yield& yield) {
  std::free(keep(std::malloc(100)));
  yield(1);
  Holder holder{1, heap_text()};
  const std::uint64_t hash = holder.read(0);
  holder.text = "";
  yield(holder.read(hash));
}

void spare_capacity(Yield& yield) {
  std::vector<const char*> texts{"own", heap_text()};
  keep(&texts);
  texts.pop_back();
  yield(1);
  yield(mix(0, texts.back()));
}

void emptied_holders(Yield& yield) {
  std::optional<const char*> maybe = heap_text();
  std::variant<Holder, int> either = Holder{1, heap_text()};
  keep(&maybe);
  keep(&either);
  maybe.reset();
  either = 1;
  yield(1);
  yield(static_cast<std::optional<const char*>*>(keep(&maybe))->has_value() + either.index());
}

void released(Yield& yield) {
  static std::mutex mutex;
  std::unique_lock lock{mutex};
  lock.unlock();
  std::ifstream in{text_file()};
  std::FILE* file = std::fopen(text_file(), "r");
  const int sum = in.get() + std::fgetc(file);
  in.close();
  std::fclose(file);
  yield(sum);
  yield(sum + lock.owns_lock());
}

void errno_in_loop(Yield& yield) {
  for (int round = 0; round < input(); ++round) yield(std::stoi(std::to_string(round)));
}

void calendar_time(Yield& yield) {
  const std::time_t seconds = 86'400;
  std::tm time{};
  ::gmtime_r(&seconds, &time);
  yield(1);
  yield(time.tm_mday);
}

void time_zone(Yield& yield) {
  const std::time_t seconds = 86'400;
  std::vector<std::tm> times(input());
  ::gmtime_r(&seconds, &times.front());
  ::localtime_r(&seconds, &times.back());
  keep(&times);
  yield(1);
  yield(2);
  yield(mix(mix(0, times.front().tm_zone), times.back().tm_zone));
}

void descriptor_of_message(Yield& yield) {
  google::protobuf::Duration message;
  for (int round = 0; round <= input(); ++round) {
    message.set_seconds(round);
    const std::uint64_t hash = mix(0, message.DebugString().c_str());
    yield(hash);
  }
}

void spare_integers(Yield& yield) {
  std::vector<std::uintptr_t> numbers{1, reinterpret_cast<std::uintptr_t>(heap_text())};
  keep(&numbers);
  numbers.pop_back();
  keep(&numbers);
  yield(1);
  yield(static_cast<std::vector<std::uintptr_t>*>(keep(&numbers))->back());
}

inline const std::map<int, int>& squares() {
  static const std::map<int, int> table{{0, 0}, {1, 1}, {2, 4}};
  return table;
}

void accessor_in_loop(Yield& yield) {
  for (int round = 0; round <= input(); ++round) yield(squares().find(round)->second);
}

void once_in_loop(Yield& yield) {
  static std::once_flag once;
  static Text text;
  for (int round = 0; round < input(); ++round) {
    std::call_once(once, [] { text = make_text(4); });
    yield(mix(round, text.letters));
  }
}

void finished_nested(Yield& yield) {
  std::uint64_t sum = 0;
  for (Coroutine inner{[](Yield& inner_yield) { inner_yield(5); }}; inner.next();) {
    sum += inner.value();
  }
  yield(sum);
  yield(sum + 1);
}

void looks_like_addresses(Yield& yield) {
  std::mt19937_64 random{static_cast<std::uint64_t>(input())};
  std::vector<std::uint64_t> numbers(50'000);
  std::vector<std::string> words;
  for (std::uint64_t& number : numbers) number = random() >> (random() % 8 * 8);
  for (char last = ' '; last > 0; ++last) words.push_back(std::string{"words"} + last);
  yield(1);
  yield(mix(numbers.back(), words.back().c_str()));
}

const void* volatile last_seen = nullptr;

void shown_to_global(Yield& yield) {
  const std::vector<int> numbers(10, input());
  last_seen = numbers.data();
  yield(1);
  yield(numbers.back());
}

[[gnu::noinline]] const Text& cached_text() {
  static const Text* text = nullptr;
  perdure::process_variable(text);
  if (text == nullptr) text = new Text{make_text(5)};
  return *text;
}

void finished_with_global(Yield& yield) {
  const Text& text = cached_text();
  const std::uint64_t hash = mix(0, text.letters);
  yield(hash);
  yield(hash + 1);
}

void imported_function(Yield& yield) {
  auto* volatile length = &std::strlen;
  for (int round = 0; round < input(); ++round) yield(length("four"));
}

void imported_in_loop(Yield& yield) {
  for (int round = 0; round < input(); ++round) {
    yield(std::fflush(stdout) + std::to_string(round * 0.5).size());
  }
}

void end_of_number(Yield& yield) {
  char* end = nullptr;
  const long number = std::strtol(heap_text(), &end, 36);
  yield(number);
  yield(number + 1);
}

void end_in_loop(Yield& yield) {
  char* end = nullptr;
  for (int round = 0; round < input(); ++round) {
    const long number = std::strtol(heap_text(), &end, 36);
    yield(number + *end);
  }
}

[[gnu::always_inline]] inline void lock_and_release(Yield& yield) {
  static SpinLock spin_lock;
  {
    const std::lock_guard guard{spin_lock};
    keep(nullptr);
  }
  yield(1);
  std::unique_lock lock{spin_lock};
  keep(nullptr);
  lock.unlock();
  yield(input());
  {
    const std::lock_guard guard{spin_lock};
    keep(nullptr);
  }
  yield(spin_lock.is_held());
}

void released_own_lock(Yield& yield) { lock_and_release(yield); }

thread_local int thread_count = 0;
[[maybe_unused]] const bool thread_count_is_declared = perdure::process_variable(thread_count);

void thread_local_by_name(Yield& yield) {
  const char* text = heap_text();
  yield(mix(0, text));
  thread_count = input();
  keep(nullptr);
  yield(+thread_count);
}

// Its initializer reads a variable, and so is not carried.
template <int number>
const char* lazy_text() {
  static const Text text = make_text(number + setting);
  return text.letters;
}

void expired_block(Yield& yield) {
  auto holder = std::make_shared<Holder>(Holder{1, lazy_text<1>()});
  const std::weak_ptr<Holder> watcher = holder;
  const std::uint64_t hash = holder->read(0);
  holder.reset();
  yield(hash);
  yield(watcher.expired());
}

void temporary_of_last_round(Yield& yield) {
  for (int round = 0; round < input(); ++round) {
    const std::string text(40, 'a');
    const std::uint64_t hash = Pending{lazy_text<2>(), round}.read(mix(0, text.c_str()));
    yield(hash);
  }
}

void finished_initializer_list(Yield& yield) {
  std::uint64_t hash = 0;
  {
    const std::vector<const char*> texts{"first", lazy_text<3>()};
    hash = mix(0, texts.back());
  }
  yield(hash);
  const std::vector<std::string> words{"one", "two"};
  yield(mix(hash, words.back().c_str()));
}

void popped_element(Yield& yield) {
  std::uint64_t hash = input();
  std::function<void()>{[&] {
    std::vector<const char*> texts{"first", heap_text()};
    hash = mix(hash, texts.back());
    texts.pop_back();
    yield(hash);
    hash = mix(hash, 1);
    hash = mix(hash, texts.back());
  }}();
  yield(hash);
}

inline const std::map<int, int>& cubes() {
  static const std::map<int, int> table{{1, 1}};
  return table;
}

void two_accessors_in_loop(Yield& yield) {
  for (int round = 0; round < input(); ++round) {
    const std::uint64_t hash = mix(round, cubes().find(1)->second);
    std::uint64_t sum = mix(hash, lazy_text<4>());
    for (const auto& entry : host_map()) sum = mix(sum, entry.second.c_str());
    yield(sum);
  }
}

void finished_view(Yield& yield) {
  std::string_view view = heap_text();
  keep(&view);
  const std::string copy{view.substr(2)};
  yield(1);
  yield(mix(0, copy.c_str()));
}

void unset_elements(Yield& yield) {
  const char* texts[16];
  // What an earlier call may have left there.
  std::fill_n(static_cast<const char**>(keep(texts)), 8 * input(), heap_text());
  texts[0] = "own";
  yield(1);
  yield(mix(0, texts[input() - 2]));
}

[[gnu::noinline]] std::uint64_t descend(Yield& yield, int depth) {
  if (depth > 0) return mix(descend(yield, depth - 1), depth);
  yield(1);
  return 0;
}

void deep_recursion(Yield& yield) { yield(descend(yield, 1'000)); }

[[gnu::noinline]] std::uint64_t realigned(Yield& yield) {
  alignas(128) char aligned[128] = "aligned";
  auto* variable = static_cast<char*>(keep(__builtin_alloca(16 * input())));
  variable[0] = '\0';
  yield(mix(0, heap_text()));
  return mix(mix(0, aligned), variable);
}

void realigned_frame(Yield& yield) { yield(realigned(yield)); }

}  // namespace

std::vector<Case> near_misses() {
  return {{"safe-finished-pointer", finished_pointer},
          {"safe-reloaded-pointer", reloaded_pointer},
          {"safe-declared-later", declared_later},
          {"safe-spare-capacity", spare_capacity},
          {"safe-emptied", emptied_holders},
          {"safe-released", released},
          {"safe-errno", errno_in_loop},
          {"safe-calendar", calendar_time},
          {"typed-time-zone", time_zone},
          {"safe-debug-string", descriptor_of_message},
          {"typed-spare-integers", spare_integers},
          {"safe-accessor-loop", accessor_in_loop},
          {"safe-once-loop", once_in_loop},
          {"safe-finished-nested", finished_nested},
          {"safe-lookalikes", looks_like_addresses},
          {"safe-shown-to-global", shown_to_global},
          {"safe-finished-with-global", finished_with_global},
          {"safe-imported-function", imported_function},
          {"safe-imported-in-loop", imported_in_loop},
          {"doubtful-end-of-number", end_of_number},
          {"doubtful-end-in-loop", end_in_loop},
          {"doubtful-popped", popped_element},
          {"typed-released-own-lock", released_own_lock},
          {"safe-thread-local-by-name", thread_local_by_name},
          {"typed-expired-block", expired_block},
          {"typed-last-round", temporary_of_last_round},
          {"typed-initializer-list", finished_initializer_list},
          {"typed-two-accessors", two_accessors_in_loop},
          {"doubtful-finished-view", finished_view},
          {"doubtful-unset-elements", unset_elements},
          {"safe-recursion", deep_recursion},
          {"safe-realigned", realigned_frame}};
}

}  // namespace cases
