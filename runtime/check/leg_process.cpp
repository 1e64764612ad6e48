// What a leg's process does in the place of `main`.

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <boost/core/demangle.hpp>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "runtime/check/leg.hpp"
#include "schema/base/file.hpp"
#include "schema/base/text.hpp"

using Constructor = void (*)(int, char**, char**);
// The linker's bounds of the list of constructors that run before `main`.
extern "C" const Constructor __init_array_start[], __init_array_end[];

namespace perdure::detail {

namespace {

bool has_taken_over = false;

std::string text_of_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return concat(boost::core::demangle(typeid(error).name()), ": ", error.what());
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

class LegProcess {
 public:
  explicit LegProcess(const Leg& leg)
      : leg_(leg),
        events_(leg.events_file(), O_WRONLY | O_APPEND),
        output_(leg.output_file(), O_RDONLY),
        // The checks passed when it was saved, and none of its own code runs again.
        courier_(Courier::resume(Snapshot::load(leg.courier_file()), {.checks = false})),
        coroutine_(leg.open(courier_.value())) {}

  /// Leaves as a process that is killed does, without unwinding the coroutine.
  [[noreturn]] void run() {
    LegEvent last;
    try {
      last = advance();
    } catch (const Error& error) {
      last = {kind_of(error.code()), error.what()};
    } catch (...) {
      last = {Kind::failed, text_of_current_exception()};
    }
    record(last);
    std::_Exit(0);
  }

 private:
  using Kind = LegEvent::Kind;

  [[nodiscard]] Kind kind_of(Errc code) const {
    if (code == Errc::io) return Kind::io_failed;
    return is_moving_ ? Kind::refused : Kind::failed;
  }

  LegEvent advance() {
    const ResumeCheckOptions& options = coroutine_->options();
    if (options.set_up) options.set_up();
    if (leg_.earlier_yields == 0) {
      coroutine_->start();
    } else {
      is_moving_ = true;
      coroutine_->resume(Snapshot::load(leg_.snapshot_file()));
      is_moving_ = false;
      record({Kind::resumed, {}});
    }
    take_output();

    for (std::size_t number = leg_.earlier_yields + 1;; ++number) {
      LegEvent event = step();
      if (const std::string output = take_output(); !output.empty()) {
        event.text = concat("prints ", std::quoted(output), " and ", event.text);
      }
      if (number == options.max_yields) event.kind = Kind::ended;
      if (event.kind == Kind::ended) return event;
      record(event);
      coroutine_->reply(number);
      if (!leg_.is_uninterrupted && number % options.every == 0) break;
    }
    is_moving_ = true;
    coroutine_->save(leg_.snapshot_file());
    return {Kind::saved, {}};
  }

  LegEvent step() {
    LegEvent event;
    try {
      event =
          coroutine_->next() ? LegEvent{Kind::yielded, "yields"} : LegEvent{Kind::ended, "returns"};
    } catch (...) {
      return {Kind::ended, "throws " + text_of_current_exception()};
    }
    if (const std::string text = coroutine_->outcome(); !text.empty()) event.text += " " + text;
    return event;
  }

  /// What was printed since the last call, if that is to be compared.
  std::string take_output() {
    std::string text;
    if (!coroutine_->options().compare_output) return text;
    std::cout.flush();
    std::fflush(stdout);
    std::vector<std::byte> room(4096);
    for (Bytes part; !(part = output_.read(room)).empty();) text += text_of(part);
    return text;
  }

  void record(const LegEvent& event) const { events_.write(bytes_of(concat(event))); }

  Leg leg_;
  File events_;
  File output_;
  Courier courier_;
  std::unique_ptr<CheckedCoroutine> coroutine_;
  /// Whether an `Error` would be a snapshot's or a resume's.
  bool is_moving_ = false;
};

/// Running `main` again would repeat its effects, and in a test program every earlier test. So this
/// constructor, which is linked only with `check_resumes`, runs the later ones and never returns.
void take_over_if_leg(int argc, char** argv, char** /*environment*/) {
  const char* const request = ::secure_getenv(leg_variable);
  if (request == nullptr) return;
  const std::ios_base::Init streams;
  Leg leg;
  if (!(std::istringstream{request} >> leg)) {
    std::cerr << "perdure: " << leg_variable << " is set, which only check_resumes may do\n";
    std::_Exit(2);
  }
  has_taken_over = true;
  ::unsetenv(leg_variable);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);

  const Constructor* const end = __init_array_end;
  const Constructor* const own = std::find(+__init_array_start, end, take_over_if_leg);
  std::for_each(own + 1, end, [&](Constructor later) { later(argc, argv, environ); });
  LegProcess{leg}.run();
}

// The `constructor` attribute would let link-time optimization merge it with others.
[[gnu::section(".init_array"), gnu::used]] Constructor take_over_entry = take_over_if_leg;

}  // namespace

bool is_leg_process() { return has_taken_over || ::secure_getenv(leg_variable) != nullptr; }

}  // namespace perdure::detail
