// Coroutines that keep something of the process across a yield.

#include <perdure/heap.hpp>

#include <pthread.h>

#include <cstring>
#include <thread>

#include "safety/generated.hpp"
#include "safety/spin_lock.hpp"

namespace cases {

std::vector<Case> near_misses();

/// An initializer that reads this depends on its process, and so is not carried.
int setting = 1;

namespace {

void local_pointer(Yield& yield) {
  const char* text = heap_text();
  yield(1);  // The line that a test expects in the message.
  yield(mix(0, text));
}

template <const char* (*source)()>
void pointer_from(Yield& yield) {
  const char* text = source();
  yield(1);
  yield(mix(0, text));
}

void reference(Yield& yield) {
  const std::string& entry = host_map().at(2);
  yield(1);
  yield(mix(0, entry.c_str()));
}

void iterator(Yield& yield) {
  for (auto position = host_map().begin(); position->first < 3; ++position) yield(position->first);
}

void closure(Yield& yield) {
  const std::function<std::uint64_t()> later = [text = heap_text()] { return mix(0, text); };
  yield(1);
  yield(later());
}

void deep_in_container(Yield& yield) {
  std::map<int, std::vector<Holder>> rows;
  rows[7] = {{1, "own"}, {2, heap_text()}};
  yield(1);
  yield(rows[7][1].read(0));
}

void behind_interface(Yield& yield) {
  const std::unique_ptr<Reader> reader = make_reader(heap_text());
  yield(1);
  yield(reader->read(0));
}

void from_malloc(Yield& yield) {
  char* copy = ::strdup("copied by the C library");
  yield(1);
  yield(mix(0, copy));
  std::free(copy);
}

[[gnu::noinline]] int busy_frame(Yield& yield) {
  const std::uint64_t a = mix(1, 1), b = mix(2, 2), c = mix(3, 3), d = mix(4, 4), e = mix(5, 5);
  yield(1);
  return static_cast<int>(mix(mix(mix(mix(a, b), c), d), e) % 7);
}

void temporary(Yield& yield) { yield(Pending{heap_text(), busy_frame(yield)}.read(0)); }

void used_by_cleanup(Yield& yield) {
  const char* text = heap_text();
  yield(1);
  try {
    throw_error();
  } catch (const std::exception&) {
    yield(mix(0, text));
  }
}

void used_by_one_case(Yield& yield) {
  const char* text = heap_text();
  yield(1);
  // clang-format off
  switch (input()) {
    case 0: yield(make_text(1).letters[0]); break;
    case 1: throw_error(); break;
    case 2: yield(mix(0, text)); break;
    case 3: keep(nullptr); break;
    case 4: yield(mix(4, 4)); break;
    default: break;
  }
  // clang-format on
}

void library_function(Yield& yield) {
  std::vector lengths(input(), &std::strlen);
  keep(&lengths);
  yield(1);
  yield(lengths.back()("four"));
}

void library_frame(Yield& yield) {
  call_from_library([&] { yield(1); });
}

void nested_coroutine(Yield& yield) {
  Coroutine inner{[](Yield& inner_yield) {
    inner_yield(1);
    inner_yield(2);
  }};
  while (inner.next()) yield(inner.value());
}

std::mutex mutex;
pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

void lock_guard(Yield& yield) {
  const std::lock_guard guard{mutex};
  yield(1);
}

void c_lock(Yield& yield) {
  pthread_rwlock_rdlock(&rwlock);
  yield(1);
  pthread_rwlock_unlock(&rwlock);
}

void c_file(Yield& yield) {
  std::FILE* file = std::fopen(text_file(), "r");
  yield(1);
  yield(std::fgetc(file));
  std::fclose(file);
}

void file_stream(Yield& yield) {
  std::ifstream in{text_file()};
  yield(1);
  yield(in.get());
}

void open_socket(Yield& yield) {
  const int socket_fd = ::socket(AF_UNIX, SOCK_STREAM, 0);
  yield(1);
  yield(::close(socket_fd));
}

void thread(Yield& yield) {
  std::thread worker{[] {}};
  yield(1);
  worker.join();
}

std::map<int, int> registry;

void node_of_global(Yield& yield) {
  int& count = registry[1];
  count = 1;
  yield(1);
  ++count;
  yield(registry[1]);
}

std::unique_ptr<Holder> instance;

[[gnu::noinline]] Holder& singleton() {
  if (!instance) instance = std::make_unique<Holder>(Holder{0, ""});
  return *instance;
}

void object_of_global(Yield& yield) {
  Holder& holder = singleton();
  yield(1);
  holder.number = 7;
  yield(singleton().number);
}

std::map<int, std::unique_ptr<int>> sessions;

void value_of_global(Yield& yield) {
  auto& slot = sessions[1];
  slot = std::make_unique<int>(input());
  int* number = static_cast<int*>(keep(slot.get()));
  yield(1);
  yield(*number + sessions.size());
}

std::shared_ptr<int> published;

void shared_with_global(Yield& yield) {
  auto number = std::make_shared<int>(input());
  published = number;
  yield(1);
  *number = 7;
  yield(published ? *published : 0);
}

thread_local std::vector<int> scratch;

[[gnu::noinline]] std::vector<int>& thread_scratch() { return scratch; }

void buffer_of_thread_local(Yield& yield) {
  thread_scratch().assign(input(), 4);
  int* first = static_cast<int*>(keep(thread_scratch().data()));
  yield(1);
  yield(*first + thread_scratch().size());
}

void on_one_line(Yield& yield) {
  // clang-format off
  std::vector<const char*> seen(input(), heap_text()); keep(&seen); yield(1); yield(seen[0] == heap_text());
  // clang-format on
}

void made_unique(Yield& yield) {
  auto in = std::make_unique<Holder>(Holder{1, heap_text()});
  keep(in.get());
  yield(1);
  yield(in->text == heap_text());
}

void lent_variable(Yield& yield) {
  const char* text = heap_text();
  auto* const alias = static_cast<const char**>(keep(&text));
  yield(1);
  yield(*alias == heap_text());
}

void owned_stream(Yield& yield) {
  const auto in = std::make_unique<std::ifstream>(text_file());
  yield(1);
  yield(in->get());
}

void bare_lock(Yield& yield) {
  mutex.lock();
  yield(1);
  mutex.unlock();
}

template <template <class...> class Guard>
void own_lock(Yield& yield) {
  static SpinLock spin_lock;
  const Guard<SpinLock> guard{spin_lock};
  yield(1);
  yield(spin_lock.is_held());
}

[[gnu::always_inline]] inline void lock_in_loop(Yield& yield) {
  static SpinLock spin_lock;
  for (int round = 0; round < input(); ++round) {
    const std::lock_guard guard{spin_lock};
    yield(spin_lock.is_held());
    yield(spin_lock.is_held());
  }
}

void own_lock_inlined(Yield& yield) { lock_in_loop(yield); }

void own_optional_lock(Yield& yield) {
  static SpinLock spin_lock;
  std::optional<std::lock_guard<SpinLock>> guard;
  if (input() > 0) guard.emplace(spin_lock);
  yield(1);
  yield(spin_lock.is_held());
}

void own_variant_lock(Yield& yield) {
  static SpinLock spin_lock;
  std::variant<int, std::unique_lock<SpinLock>> guard;
  if (input() > 0) guard.emplace<1>(spin_lock);
  yield(1);
  yield(spin_lock.is_held());
}

thread_local int thread_number = 0;

void thread_reference(Yield& yield) {
  int& number = thread_number;
  number = input();
  yield(1);
  yield(number);
}

thread_local Holder thread_holder{0, ""};

[[gnu::always_inline]] inline void read_after_yield(Yield& yield, const Holder& holder) {
  yield(1);
  yield(holder.read(0));
}

void thread_argument(Yield& yield) {
  thread_holder.number = input();
  read_after_yield(yield, thread_holder);
}

void output_stream(Yield& yield) {
  std::ofstream out{"/dev/null"};
  yield(1);
  yield((out << "text").good());
}

void owned_output_stream(Yield& yield) {
  const auto out = std::make_unique<std::ofstream>("/dev/null");
  yield(1);
  yield((*out << "text").good());
}

void packed(Yield& yield) {
  struct [[gnu::packed]] Entry {
    char kind;
    const char* text;
  };
  std::vector<Entry> entries(input() + 1, Entry{1, heap_text()});
  yield(1);
  yield(mix(0, entries[1].text));
}

void end_read_in_loop(Yield& yield) {
  char* end = nullptr;
  for (int round = 0; round < input(); ++round) {
    yield(std::strtol(round == 0 ? heap_text() : end, &end, 36));
  }
}

void yielded(Yield& yield) {
  std::vector<std::uintptr_t> numbers(input(), reinterpret_cast<std::uintptr_t>(heap_text()));
  yield(1);
  // Only the caller reads it.
  yield(*reinterpret_cast<const std::uint64_t*>(numbers.back()));
}

void unaligned(Yield& yield) {
  std::vector<char> bytes(20);
  const char* text = heap_text();
  std::memcpy(bytes.data() + input(), &text, sizeof text);
  text = nullptr;
  keep(bytes.data());
  yield(1);
  const char* copy = nullptr;
  std::memcpy(&copy, bytes.data() + input(), sizeof copy);
  yield(mix(0, copy));
}

inline const Text& inlined_table() {
  static const Text table = make_text(setting);
  return table;
}

void static_in_code(Yield& yield) {
  const Text& text = inlined_table();
  yield(1);
  yield(text.letters[input()]);
}

void static_in_body(Yield& yield) {
  static const std::vector<int> table(4, input());
  yield(1);
  yield(table.size());
}

[[gnu::noinline]] const Text& called_table() {
  static const Text table = make_text(setting + 1);
  return table;
}

void static_in_block(Yield& yield) {
  const std::vector<const char*> texts(input(), called_table().letters);
  yield(1);
  yield(mix(0, texts.back()));
}

void static_in_callee(Yield& yield) {
  static const Text table = make_text(setting + 2);
  struct Later {
    [[gnu::noinline]] static std::uint64_t read() { return mix(0, table.letters); }
  };
  yield(1);
  yield(Later::read());
}

void static_in_temporary(Yield& yield) {
  // The loop makes compilers keep the temporary's address in a register.
  for (int round = 0; round < input(); ++round) {
    yield(Pending{called_table().letters, busy_frame(yield)}.read(0));
  }
}

std::once_flag once;
std::map<int, int> once_table;

void static_once(Yield& yield) {
  std::call_once(once, [] { perdure::outside([] { once_table[1] = input(); }); });
  yield(1);
  yield(once_table.size());
}

void hidden_in_integer(Yield& yield) {
  std::vector<std::uintptr_t> numbers(input(), reinterpret_cast<std::uintptr_t>(heap_text()));
  yield(1);
  yield(2);
  yield(3);
  yield(mix(0, reinterpret_cast<const char*>(numbers.back())));
}

[[gnu::noinline]] void wait(Yield& yield) { yield(1); }

void signed_integer(Yield& yield) {
  auto number = reinterpret_cast<std::intptr_t>(heap_text());
  keep(&number);
  wait(yield);
  yield(number == reinterpret_cast<std::intptr_t>(heap_text()));
}

template <int index>
void element_of_long_array(Yield& yield) {
  const char* texts[16];
  static_cast<const char**>(keep(texts))[0] = "own";
  static_cast<const char**>(keep(texts))[index] = heap_text();
  yield(1);
  yield(2);
  yield(3);
  yield(mix(0, static_cast<const char**>(keep(texts))[index]));
}

void several_offenders(Yield& yield) {
  const std::vector<Holder> rows(1'000, Holder{1, heap_text()});
  const char* on_stack = stack_text();
  std::FILE* file = std::fopen(text_file(), "r");
  const std::lock_guard guard{mutex};
  static const std::vector<int> table(4, input());
  keep(const_cast<std::vector<Holder>*>(&rows));
  yield(1);
  yield(mix(rows.back().read(table.size() + std::fgetc(file)), on_stack));
  std::fclose(file);
}

void many_offenders(Yield& yield) {
  struct {
    const char *a, *b, *c, *d, *e, *f, *g, *h, *i, *j, *k, *l;
  } texts{};
  std::fill_n(static_cast<const char**>(keep(&texts)), 12, heap_text());
  const std::lock_guard guard{mutex};
  yield(1);
  yield(mix(0, static_cast<const char**>(keep(&texts))[11]));
}

}  // namespace

std::vector<Case> all() {
  std::vector<Case> list = near_misses();
  list.insert(list.end(), {{"hazard-local", local_pointer},
                           {"hazard-stack", pointer_from<stack_text>},
                           {"hazard-thread-local", pointer_from<thread_text>},
                           {"hazard-library-data", pointer_from<library_text>},
                           {"hazard-other-coroutine", pointer_from<other_coroutine_text>},
                           {"hazard-reference", reference},
                           {"hazard-iterator", iterator},
                           {"hazard-closure", closure},
                           {"hazard-container", deep_in_container},
                           {"hazard-interface", behind_interface},
                           {"hazard-malloc", from_malloc},
                           {"hazard-temporary", temporary},
                           {"hazard-cleanup", used_by_cleanup},
                           {"hazard-switch", used_by_one_case},
                           {"hazard-library-function", library_function},
                           {"hazard-library-frame", library_frame},
                           {"hazard-nested", nested_coroutine},
                           {"hazard-lock-guard", lock_guard},
                           {"hazard-c-lock", c_lock},
                           {"hazard-c-file", c_file},
                           {"hazard-stream", file_stream},
                           {"hazard-socket", open_socket},
                           {"hazard-thread", thread},
                           {"hazard-global-node", node_of_global},
                           {"hazard-global-object", object_of_global},
                           {"hazard-global-value", value_of_global},
                           {"hazard-global-shared", shared_with_global},
                           {"hazard-global-of-thread", buffer_of_thread_local},
                           {"hazard-one-line", on_one_line},
                           {"hazard-made-unique", made_unique},
                           {"hazard-lent", lent_variable},
                           {"hazard-owned-stream", owned_stream},
                           {"hazard-bare-lock", bare_lock},
                           {"hazard-own-lock", own_lock<std::lock_guard>},
                           {"hazard-own-scoped-lock", own_lock<std::scoped_lock>},
                           {"hazard-own-unique-lock", own_lock<std::unique_lock>},
                           {"hazard-own-lock-inlined", own_lock_inlined},
                           {"hazard-own-optional-lock", own_optional_lock},
                           {"hazard-own-variant-lock", own_variant_lock},
                           {"hazard-thread-reference", thread_reference},
                           {"hazard-thread-argument", thread_argument},
                           {"hazard-output-stream", output_stream},
                           {"hazard-owned-output-stream", owned_output_stream},
                           {"hazard-packed", packed},
                           {"hazard-end-in-loop", end_read_in_loop},
                           {"hazard-yielded", yielded},
                           {"hazard-unaligned", unaligned},
                           {"hazard-static-code", static_in_code},
                           {"hazard-static-body", static_in_body},
                           {"hazard-static-block", static_in_block},
                           {"hazard-static-callee", static_in_callee},
                           {"hazard-static-temporary", static_in_temporary},
                           {"hazard-static-once", static_once},
                           {"hazard-hidden", hidden_in_integer},
                           {"hazard-signed", signed_integer},
                           {"hazard-first-element", element_of_long_array<0>},
                           {"trap-later-element", element_of_long_array<5>},
                           {"offenders-several", several_offenders},
                           {"offenders-many", many_offenders}});
  return list;
}

}  // namespace cases
