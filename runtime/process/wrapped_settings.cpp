// The calls that change a setting of the process or thread, or leave something with it.

#include <getopt.h>
#include <pthread.h>
#include <search.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <cwchar>
#include <locale>
#include <string_view>

#include "runtime/memory/context.hpp"
#include "runtime/outside/c_library/c_library_use.hpp"
#include "runtime/outside/c_library/used_state.hpp"
#include "runtime/process/holdings.hpp"
#include "runtime/process/wrap.hpp"

namespace perdure::detail {

// Only a program that uses HDF5 has these, and calls their wrappers.
extern "C" [[gnu::weak]] int __real_H5Eset_auto1(void* handler, void* data);
extern "C" [[gnu::weak]] int __real_H5Eset_auto2(std::int64_t stack, void* handler, void* data);

namespace {

using SettingKind = Setting::Kind;

/// Keeps the program's `errno`, and its heap, clear of what the runtime does in a wrapper.
class NotingScope {
 public:
  NotingScope() = default;
  NotingScope(const NotingScope&) = delete;
  NotingScope& operator=(const NotingScope&) = delete;
  ~NotingScope() { errno = errno_; }

 private:
  ProcessHeapScope process_heap_;
  int errno_ = errno;
};

/// Notes what becomes of a setting between its construction and its destruction.
class SettingWatch {
 public:
  /// It does nothing unless the call `sets`, as opposed to asking.
  SettingWatch(bool sets, Address site, SettingKind kind, std::uint64_t number = 0,
               std::string_view name = {})
      : own_(sets ? CLibraryUse::of_own_code() : nullptr),
        running_(sets ? CLibraryUse::of_running() : nullptr),
        site_(site) {
    if (running_ == nullptr) return;
    const NotingScope noting;
    setting_ = {kind, number, std::string{name}};
    if (own_ != nullptr && kind < SettingKind::stream_buffer)
      before_ = setting_.value().value_or("");
  }
  SettingWatch(const SettingWatch&) = delete;
  SettingWatch& operator=(const SettingWatch&) = delete;

  ~SettingWatch() {
    if (running_ == nullptr) return;
    const NotingScope noting;
    std::string after = setting_.value().value_or("");
    if (own_ != nullptr) {
      own_->settings.note(setting_, std::move(before_), std::move(after), site_);
    } else {
      running_->settings.update(setting_, std::move(after));
    }
  }

 private:
  UsedState* own_;
  UsedState* running_;
  Address site_;
  Setting setting_;
  std::string before_;
};

void note_taken(SettingKind kind, std::uint64_t number, Address site) {
  if (UsedState* used = CLibraryUse::of_own_code()) {
    const NotingScope noting;
    used->settings.note({kind, number}, "", "there", site);
  }
}

void note_given_back(SettingKind kind, std::uint64_t number) {
  if (UsedState* used = CLibraryUse::of_running()) used->settings.forget({kind, number});
}

/// A signal is blocked while its handler runs, and a wrapper must not allocate there.
bool may_be_handling(int signal) {
  if (running_c_library == nullptr) return false;
  sigset_t blocked{};
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return ::sigismember(&blocked, signal) == 1;
}

/// A handler often sets itself again, or the default, and that is not the coroutine's doing.
bool sets_handler(int signal, sighandler_t handler) {
  if (!may_be_handling(signal)) return true;
  struct sigaction present {};
  ::sigaction(signal, nullptr, &present);
  return handler != SIG_DFL && handler != present.sa_handler;
}

bool sets_timer(int which) {
  return !may_be_handling(which == ITIMER_REAL   ? SIGALRM
                          : which == ITIMER_PROF ? SIGPROF
                                                 : SIGVTALRM);
}

bool is_standard(int descriptor) {
  return STDIN_FILENO <= descriptor && descriptor <= STDERR_FILENO;
}

/// Runs `redirect`, which puts another file behind `descriptor`.
template <class Redirect>
auto redirecting(int descriptor, Address site, Redirect redirect) {
  const SettingWatch watch{is_standard(descriptor), site, SettingKind::standard_descriptor,
                           static_cast<std::uint64_t>(descriptor)};
  const auto result = redirect();
  if (descriptor > STDERR_FILENO && running_holdings != nullptr && memory_context.heap != nullptr) {
    const NotingScope noting;
    running_holdings->opened(descriptor, site);
  }
  return result;
}

int note_option(int option, Address site) {
  if (option != -1) {
    note_taken(SettingKind::option_scan, 0, site);
  } else {
    note_given_back(SettingKind::option_scan, 0);
  }
  if (UsedState* used = CLibraryUse::of_own_code()) used->option_index = optind;
  return option;
}

std::size_t note_character(std::size_t result, const std::mbstate_t* state, Address site) {
  constexpr auto incomplete = static_cast<std::size_t>(-2);
  if (state == nullptr && result == incomplete) {
    note_taken(SettingKind::partial_character, 0, site);
  } else if (state == nullptr) {
    note_given_back(SettingKind::partial_character, 0);
  }
  return result;
}

std::string_view variable_in(const char* assignment) {
  const std::string_view text = assignment == nullptr ? "" : assignment;
  return text.substr(0, text.find('='));
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists.
/// The rest is the kind of setting, and which one.
#define PERDURE_WRAP_SETTER(name, result, parameters, arguments, sets, ...)      \
  PERDURE_WRAP(name, result, parameters) {                                       \
    const SettingWatch watch(sets, PERDURE_CALL_SITE, SettingKind::__VA_ARGS__); \
    return __real_##name arguments;                                              \
  }
#define PERDURE_WRAP_SIGNAL(name)                                                                \
  PERDURE_WRAP_SETTER(name, sighandler_t, (int signal, sighandler_t handler), (signal, handler), \
                      sets_handler(signal, handler), signal_action, signal)
#define PERDURE_WRAP_BUFFER(name, result, parameters, arguments)                       \
  PERDURE_WRAP_SETTER(name, result, parameters, arguments, is_standard(file->_fileno), \
                      stream_buffer, file->_fileno)
#define PERDURE_WRAP_REDIRECT(name, result, parameters, arguments, descriptor)                  \
  PERDURE_WRAP(name, result, parameters) {                                                      \
    return redirecting(descriptor, PERDURE_CALL_SITE, [&] { return __real_##name arguments; }); \
  }
/// The call has taken something if `succeeded`, which like `number` may use its `status`.
#define PERDURE_WRAP_TAKE(name, parameters, arguments, succeeded, kind, number) \
  PERDURE_WRAP(name, int, parameters) {                                         \
    const int status = __real_##name arguments;                                 \
    if (succeeded) note_taken(SettingKind::kind, number, PERDURE_CALL_SITE);    \
    return status;                                                              \
  }
#define PERDURE_WRAP_SPAWN(name)                                                                  \
  PERDURE_WRAP_TAKE(                                                                              \
      name,                                                                                       \
      (pid_t * made, const char* path, const posix_spawn_file_actions_t* actions,                 \
       const posix_spawnattr_t* attributes, char* const* words, char* const* variables),          \
      (made, path, actions, attributes, words, variables), status == 0 && made != nullptr, child, \
      *made)
#define PERDURE_WRAP_OPTIONS(name, parameters, arguments)           \
  PERDURE_WRAP(name, int, parameters) {                             \
    return note_option(__real_##name arguments, PERDURE_CALL_SITE); \
  }
#define PERDURE_WRAP_CHARACTER(name, parameters, arguments)                   \
  PERDURE_WRAP(name, size_t, parameters) {                                    \
    return note_character(__real_##name arguments, state, PERDURE_CALL_SITE); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
PERDURE_WRAP_SETTER(chdir, int, (const char* path), (path), true, directory)
PERDURE_WRAP_SETTER(fchdir, int, (int folder), (folder), true, directory)
PERDURE_WRAP_SETTER(setenv, int, (const char* name, const char* text, int replaces), (name, text, replaces), true, variable, 0, variable_in(name))
PERDURE_WRAP_SETTER(unsetenv, int, (const char* name), (name), true, variable, 0, variable_in(name))
PERDURE_WRAP_SETTER(putenv, int, (char* assignment), (assignment), true, variable, 0, variable_in(assignment))
PERDURE_WRAP_SETTER(clearenv, int, (), (), true, environment)
PERDURE_WRAP_SETTER(setlocale, char*, (int category, const char* name), (category, name), name != nullptr, locale)
PERDURE_WRAP_SETTER(uselocale, locale_t, (locale_t chosen), (chosen), chosen != nullptr, thread_locale)
PERDURE_WRAP_SETTER(sigaction, int, (int signal, const struct sigaction* action, struct sigaction* before), (signal, action, before), action != nullptr && sets_handler(signal, action->sa_handler), signal_action, signal)
PERDURE_WRAP_SIGNAL(signal)
PERDURE_WRAP_SIGNAL(__sysv_signal)
PERDURE_WRAP_SETTER(sigprocmask, int, (int how, const sigset_t* signals, sigset_t* before), (how, signals, before), signals != nullptr, signal_mask)
PERDURE_WRAP_SETTER(pthread_sigmask, int, (int how, const sigset_t* signals, sigset_t* before), (how, signals, before), signals != nullptr, signal_mask)
PERDURE_WRAP_SETTER(pthread_setspecific, int, (pthread_key_t key, const void* value), (key, value), true, thread_value, key)
PERDURE_WRAP_SETTER(alarm, unsigned, (unsigned seconds), (seconds), sets_timer(ITIMER_REAL), interval_timer, ITIMER_REAL)
PERDURE_WRAP_SETTER(ualarm, useconds_t, (useconds_t first, useconds_t period), (first, period), sets_timer(ITIMER_REAL), interval_timer, ITIMER_REAL)
PERDURE_WRAP_SETTER(setitimer, int, (int which, const itimerval* timer, itimerval* before), (which, timer, before), sets_timer(which), interval_timer, which)
PERDURE_WRAP_BUFFER(setvbuf, int, (FILE* file, char* buffer, int mode, size_t size), (file, buffer, mode, size))
PERDURE_WRAP_BUFFER(setbuf, void, (FILE* file, char* buffer), (file, buffer))
PERDURE_WRAP_BUFFER(setbuffer, void, (FILE* file, char* buffer, size_t size), (file, buffer, size))
PERDURE_WRAP_REDIRECT(freopen, FILE*, (const char* path, const char* mode, FILE* file), (path, mode, file), file->_fileno)
PERDURE_WRAP_REDIRECT(freopen64, FILE*, (const char* path, const char* mode, FILE* file), (path, mode, file), file->_fileno)
PERDURE_WRAP_REDIRECT(dup2, int, (int from, int to), (from, to), to)
PERDURE_WRAP_REDIRECT(dup3, int, (int from, int to, int flags), (from, to, flags), to)
PERDURE_WRAP_TAKE(fork, (), (), status > 0, child, status)
PERDURE_WRAP_SPAWN(posix_spawn)
PERDURE_WRAP_SPAWN(posix_spawnp)
PERDURE_WRAP_TAKE(timer_create, (clockid_t id, sigevent* event, timer_t* made), (id, event, made), status == 0, timer, address_of(*made))
PERDURE_WRAP_TAKE(pthread_key_create, (pthread_key_t* key, void (*destroy)(void*)), (key, destroy), status == 0, thread_key, *key)
PERDURE_WRAP_TAKE(atexit, (void (*handler)()), (handler), status == 0, exit_handler, PERDURE_CALL_SITE)
PERDURE_WRAP_TAKE(at_quick_exit, (void (*handler)()), (handler), status == 0, exit_handler, PERDURE_CALL_SITE)
PERDURE_WRAP_TAKE(on_exit, (void (*handler)(int, void*), void* argument), (handler, argument), status == 0, exit_handler, PERDURE_CALL_SITE)
PERDURE_WRAP_TAKE(hcreate, (size_t size), (size), status != 0, search_table, 0)
PERDURE_WRAP_OPTIONS(getopt, (int count, char* const* words, const char* letters), (count, words, letters))
PERDURE_WRAP_OPTIONS(__posix_getopt, (int count, char* const* words, const char* letters), (count, words, letters))
PERDURE_WRAP_OPTIONS(getopt_long, (int count, char* const* words, const char* letters, const option* names, int* index), (count, words, letters, names, index))
PERDURE_WRAP_OPTIONS(getopt_long_only, (int count, char* const* words, const char* letters, const option* names, int* index), (count, words, letters, names, index))
PERDURE_WRAP_CHARACTER(mbrtowc, (wchar_t* wide, const char* bytes, size_t size, std::mbstate_t* state), (wide, bytes, size, state))
PERDURE_WRAP_CHARACTER(mbrlen, (const char* bytes, size_t size, std::mbstate_t* state), (bytes, size, state))
PERDURE_WRAP_CHARACTER(__mbrlen, (const char* bytes, size_t size, std::mbstate_t* state), (bytes, size, state))
PERDURE_WRAP_TAKE(H5Eset_auto1, (void* handler, void* data), (handler, data), status >= 0, hdf5_error_handler, 1)
PERDURE_WRAP_SETTER(H5Eset_auto2, int, (std::int64_t stack, void* handler, void* data), (stack, handler, data), stack == 0, hdf5_error_handler)
// This is `std::locale::global`, which returns its object through a pointer.
PERDURE_WRAP_SETTER(_ZNSt6locale6globalERKS_, void*, (void* before, const std::locale* chosen), (before, chosen), true, cpp_locale)
// clang-format on

PERDURE_WRAP(umask, mode_t, (mode_t mask)) {
  const mode_t before = __real_umask(mask);
  if (UsedState* used = CLibraryUse::of_own_code()) {
    const NotingScope noting;
    used->settings.note({SettingKind::file_mask}, std::to_string(before),
                        std::to_string(mask & ACCESSPERMS), PERDURE_CALL_SITE);
  }
  return before;
}

PERDURE_WRAP(timer_delete, int, (timer_t timer)) {
  note_given_back(SettingKind::timer, address_of(timer));
  return __real_timer_delete(timer);
}

PERDURE_WRAP(pthread_key_delete, int, (pthread_key_t key)) {
  note_given_back(SettingKind::thread_value, key);
  note_given_back(SettingKind::thread_key, key);
  return __real_pthread_key_delete(key);
}

PERDURE_WRAP(hsearch, ENTRY*, (ENTRY item, ACTION action)) {
  if (action == ENTER) note_taken(SettingKind::search_table, 0, PERDURE_CALL_SITE);
  return __real_hsearch(item, action);
}

PERDURE_WRAP(hdestroy, void, ()) {
  note_given_back(SettingKind::search_table, 0);
  __real_hdestroy();
}

}  // namespace perdure::detail
