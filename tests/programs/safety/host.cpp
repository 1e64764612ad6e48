#include "safety/host.hpp"

#include <gnu/libc-version.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace cases {
namespace {

Host* host = nullptr;

void lend_text(Yield& yield) {
  const std::string text = "text that another coroutine has allocated";
  yield(reinterpret_cast<std::uint64_t>(text.c_str()));
}

class TextReader final : public Reader {
 public:
  explicit TextReader(const char* text) : text_(text) {}
  [[nodiscard]] std::uint64_t read(std::uint64_t hash) const override { return mix(hash, text_); }

 private:
  const char* text_;
};

}  // namespace

Host::Host(const char* file) : text_file(file), other(lend_text) {
  if (std::less<const void*>{}(heap.data(), ::sbrk(0))) {
    throw std::logic_error{"malloc has used the program break, which pinning must block"};
  }
  other.next();
  host = this;
}

int input() { return 2; }

std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  return (hash ^ value ^ (hash >> 29)) * 0x9e37'79b9'7f4a'7c15;
}

std::uint64_t mix(std::uint64_t hash, const char* text) {
  for (; *text != '\0'; ++text) hash = mix(hash, *text);
  return hash;
}

void* keep(void* pointer) { return pointer; }
void throw_error() { throw std::runtime_error{"an error that a case asked for"}; }

const char* heap_text() { return host->heap.c_str(); }
const char* stack_text() { return host->text; }
const char* library_text() { return ::gnu_get_libc_version(); }
const char* other_coroutine_text() { return reinterpret_cast<const char*>(host->other.value()); }
const std::map<int, std::string>& host_map() { return host->map; }
const char* text_file() { return host->text_file; }

const char* thread_text() {
  thread_local char text[] = "thread-local";
  return text;
}

void call_from_library(const std::function<void()>& callback) {
  const std::function<void()>* pair[] = {&callback, &callback};
  std::qsort(pair, 2, sizeof(void*), [](const void* first, const void*) {
    (**static_cast<const std::function<void()>* const*>(first))();
    return 0;
  });
}

Text make_text(int number) {
  Text text{};
  std::snprintf(text.letters, sizeof text.letters, "text %d", number % 10'000);
  return text;
}

std::uint64_t Holder::read(std::uint64_t hash) const { return mix(hash + number, text); }
std::uint64_t Pending::read(std::uint64_t hash) const { return mix(hash + number, text); }
std::unique_ptr<Reader> make_reader(const char* text) { return std::make_unique<TextReader>(text); }

}  // namespace cases
