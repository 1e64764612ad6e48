#include "runtime/outside/c_library/setting_words.hpp"

#include <array>
#include <cstring>

#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

std::string name_of_signal(std::uint64_t number) {
  const char* name = ::sigabbrev_np(static_cast<int>(number));
  return name != nullptr ? concat("SIG", name) : concat("signal ", number);
}

const char* name_of_stream(std::uint64_t descriptor) {
  return std::array{"`stdin`", "`stdout`", "`stderr`"}.at(descriptor);
}

}  // namespace

std::string name_of(const Setting& setting) {
  using enum Setting::Kind;
  switch (setting.kind) {
    case directory:
      return "the working directory";
    case variable:
      return concat("the environment variable `", setting.name, "`");
    case locale:
      return "the locale of `setlocale`";
    case cpp_locale:
      return "the locale of `std::locale::global`";
    case file_mask:
      return "the `umask`";
    case signal_action:
      return "the handler of " + name_of_signal(setting.number);
    case environment:
      return "the environment";
    case standard_descriptor:
      return concat("the file behind ", name_of_stream(setting.number));
    case signal_mask:
      return "the thread's signal mask";
    case thread_locale:
      return "the locale of `uselocale`";
    case thread_value:
      return "the value of a pthread key";
    case hdf5_error_handler:
      return "the error handler of HDF5";
    case stream_buffer:
      return concat("its own memory as the buffer of ", name_of_stream(setting.number));
    case interval_timer:
      return "a running `alarm` or `setitimer`";
    case child:
      return "a child process";
    case timer:
      return "a timer from `timer_create`";
    case thread_key:
      return "a pthread key";
    case exit_handler:
      return "a handler from `atexit`";
    case search_table:
      return "the table of `hsearch`";
    case option_scan:
      return "a position in `getopt`";
    case partial_character:
      return "part of a character in `mbrtowc`";
  }
  return {};
}

std::string finding_for(const Setting& setting) {
  return concat(
      setting.kind < Setting::Kind::stream_buffer ? "has changed " : "has left the process with ",
      name_of(setting), ", which is not saved");
}

std::string_view remedy_for(const Setting& setting) {
  using enum Setting::Kind;
  switch (setting.kind) {
    case standard_descriptor:
      return "use perdure::AppendFile or perdure::InputFile, or redirect it only outside the "
             "coroutine";
    case thread_value:
      return "set it back before the yield, or use the key only inside perdure::outside";
    case stream_buffer:
      return "give `setvbuf` a null buffer, or call it outside the coroutine";
    case interval_timer:
      return "cancel it before the yield, or compare std::chrono::steady_clock with a deadline";
    case child:
      return "wait for it before the yield, or start it inside perdure::outside";
    case timer:
      return "delete it before the yield";
    case thread_key:
      return "delete it before the yield, or create it under std::call_once; in the place of "
             "std::pmr::synchronized_pool_resource, use unsynchronized_pool_resource";
    case exit_handler:
      return "register it before the coroutine starts or resumes, or inside perdure::outside";
    case search_table:
      return "call `hdestroy` before the yield, or use a std::unordered_map";
    case option_scan:
      return "read all the options before the yield";
    case partial_character:
      return "pass it a std::mbstate_t of the coroutine's own";
    default:
      return "set it back before the yield, or set it in each process before the coroutine starts "
             "or resumes";
  }
}

}  // namespace perdure::detail
