// The calls that keep a place in some text: the standard input, or the string of `strtok`.

#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <iostream>

#include "runtime/outside/c_library/c_library_use.hpp"
#include "runtime/outside/c_library/used_state.hpp"
#include "runtime/process/wrap.hpp"

namespace perdure::detail {

// glibc has this from 2.38 on, and only a program that is built with that calls its wrappers.
extern "C" [[gnu::weak]] int __real___isoc23_vfscanf(FILE* from, const char* format,
                                                     va_list targets);

namespace {

void note_input(StandardInput::Through through, Address site) {
  if (UsedState* used = CLibraryUse::of_own_code()) used->input.will_read(through, site);
}

void note_read(const FILE* file, Address site) {
  if (running_c_library != nullptr && file == stdin)
    note_input(StandardInput::Through::stream, site);
}

void note_read(int descriptor, Address site) {
  if (descriptor == STDIN_FILENO) note_input(StandardInput::Through::descriptor, site);
}

}  // namespace

PERDURE_WRAP(strtok, char*, (char* text, const char* separators)) {
  return next_token(text, separators);
}

// This is `std::ios_base::sync_with_stdio`.
PERDURE_WRAP(_ZNSt8ios_base15sync_with_stdioEb, bool, (bool syncs)) {
  const bool was_synced = __real__ZNSt8ios_base15sync_with_stdioEb(syncs);
  if (was_synced && !syncs) own_buffer_of_cin = std::cin.rdbuf();
  return was_synced;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists.
#define PERDURE_WRAP_READ(name, result, parameters, arguments) \
  PERDURE_WRAP(name, result, parameters) {                     \
    note_read(from, PERDURE_CALL_SITE);                        \
    return __real_##name arguments;                            \
  }
#define PERDURE_WRAP_READ_STDIN(name, result, parameters, arguments) \
  PERDURE_WRAP(name, result, parameters) {                           \
    note_read(stdin, PERDURE_CALL_SITE);                             \
    return __real_##name arguments;                                  \
  }
#define PERDURE_WRAP_SCAN(name, parameters, file, scan)     \
  PERDURE_WRAP(name, int, parameters) {                     \
    note_read(file, PERDURE_CALL_SITE);                     \
    va_list targets;                                        \
    va_start(targets, format);                              \
    const int count = __real_##scan(file, format, targets); \
    va_end(targets);                                        \
    return count;                                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
PERDURE_WRAP_READ(read, ssize_t, (int from, void* bytes, size_t size), (from, bytes, size))
PERDURE_WRAP_READ(__read_chk, ssize_t, (int from, void* bytes, size_t size, size_t room), (from, bytes, size, room))
PERDURE_WRAP_READ(getc, int, (FILE* from), (from))
PERDURE_WRAP_READ(getc_unlocked, int, (FILE* from), (from))
PERDURE_WRAP_READ(fgetc, int, (FILE* from), (from))
PERDURE_WRAP_READ(fgetc_unlocked, int, (FILE* from), (from))
PERDURE_WRAP_READ(__uflow, int, (FILE* from), (from))
PERDURE_WRAP_READ(ungetc, int, (int byte, FILE* from), (byte, from))
PERDURE_WRAP_READ(fgets, char*, (char* line, int size, FILE* from), (line, size, from))
PERDURE_WRAP_READ(fgets_unlocked, char*, (char* line, int size, FILE* from), (line, size, from))
PERDURE_WRAP_READ(__fgets_chk, char*, (char* line, size_t room, int size, FILE* from), (line, room, size, from))
PERDURE_WRAP_READ(__fgets_unlocked_chk, char*, (char* line, size_t room, int size, FILE* from), (line, room, size, from))
PERDURE_WRAP_READ(fread, size_t, (void* items, size_t size, size_t count, FILE* from), (items, size, count, from))
PERDURE_WRAP_READ(fread_unlocked, size_t, (void* items, size_t size, size_t count, FILE* from), (items, size, count, from))
PERDURE_WRAP_READ(__fread_chk, size_t, (void* items, size_t room, size_t size, size_t count, FILE* from), (items, room, size, count, from))
PERDURE_WRAP_READ(__fread_unlocked_chk, size_t, (void* items, size_t room, size_t size, size_t count, FILE* from), (items, room, size, count, from))
PERDURE_WRAP_READ(getline, ssize_t, (char** line, size_t* room, FILE* from), (line, room, from))
PERDURE_WRAP_READ(getdelim, ssize_t, (char** line, size_t* room, int end, FILE* from), (line, room, end, from))
PERDURE_WRAP_READ(__getdelim, ssize_t, (char** line, size_t* room, int end, FILE* from), (line, room, end, from))
PERDURE_WRAP_READ(vfscanf, int, (FILE* from, const char* format, va_list targets), (from, format, targets))
PERDURE_WRAP_READ(__isoc99_vfscanf, int, (FILE* from, const char* format, va_list targets), (from, format, targets))
PERDURE_WRAP_READ(__isoc23_vfscanf, int, (FILE* from, const char* format, va_list targets), (from, format, targets))
PERDURE_WRAP_READ_STDIN(getchar, int, (), ())
PERDURE_WRAP_READ_STDIN(getchar_unlocked, int, (), ())
PERDURE_WRAP_SCAN(scanf, (const char* format, ...), stdin, vfscanf)
PERDURE_WRAP_SCAN(__isoc99_scanf, (const char* format, ...), stdin, __isoc99_vfscanf)
PERDURE_WRAP_SCAN(__isoc23_scanf, (const char* format, ...), stdin, __isoc23_vfscanf)
PERDURE_WRAP_SCAN(fscanf, (FILE* from, const char* format, ...), from, vfscanf)
PERDURE_WRAP_SCAN(__isoc99_fscanf, (FILE* from, const char* format, ...), from, __isoc99_vfscanf)
PERDURE_WRAP_SCAN(__isoc23_fscanf, (FILE* from, const char* format, ...), from, __isoc23_vfscanf)
// clang-format on

}  // namespace perdure::detail
