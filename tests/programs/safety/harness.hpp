#pragma once

#include <perdure/coroutine.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

// A program of cases defines `cases::all`, and links the harness, which has `main`. The rest of
// this file is for the cases, and is compiled apart from them so that no optimizer sees through it.

namespace cases {

using Yield = perdure::Yield<std::uint64_t>;
using Coroutine = perdure::Coroutine<std::uint64_t>;

struct Case {
  const char* name;
  void (*body)(Yield&);
};

std::vector<Case> all();

/// Always 2.
int input();
std::uint64_t mix(std::uint64_t hash, std::uint64_t value);
std::uint64_t mix(std::uint64_t hash, const char* text);
/// Returns its argument, and makes the compiler keep what that points to in memory.
void* keep(void* pointer);
void throw_error();

// Text that is the same in every process, at an address that is not.
const char* heap_text();
const char* stack_text();
const char* thread_text();
const char* library_text();
const char* other_coroutine_text();
const std::map<int, std::string>& host_map();

/// The path of a readable file.
const char* text_file();
/// Calls `callback` once, from a frame of the C library.
void call_from_library(const std::function<void()>& callback);

struct Text {
  char letters[12];
};
Text make_text(int number);

struct Holder {
  int number;
  const char* text;

  [[nodiscard]] std::uint64_t read(std::uint64_t hash) const;
};

/// In `Pending{text, call()}`, the text waits in a temporary while the call runs.
struct Pending {
  const char* text;
  int number;

  [[nodiscard]] std::uint64_t read(std::uint64_t hash) const;
};

class Reader {
 public:
  virtual ~Reader() = default;
  [[nodiscard]] virtual std::uint64_t read(std::uint64_t hash) const = 0;
};
std::unique_ptr<Reader> make_reader(const char* text);

}  // namespace cases
