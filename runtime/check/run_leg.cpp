#include "runtime/check/run_leg.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "schema/base/file.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

pid_t spawn(const Leg& leg) {
  constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC;
  const File events{leg.events_file(), anew};
  const File output{leg.output_file(), anew};
  const File errors{leg.errors_file(), anew};

  std::string request = concat(leg_variable, '=', leg);
  std::vector<char*> environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    environment.push_back(*entry);
  }
  environment.insert(environment.end(), {request.data(), nullptr});
  const std::array<char*, 2> arguments{program_invocation_name, nullptr};

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t process = 0;
  const int error = ::posix_spawn(&process, "/proc/self/exe", &actions, nullptr, arguments.data(),
                                  environment.data());
  ::posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) fail_errno("cannot execute this program again");
  return process;
}

/// Waits for `process` to end, and says how it did.
std::string wait_for_end(pid_t process, std::optional<std::chrono::milliseconds> limit) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  bool hangs = false;
  int status = 0;
  for (pid_t ended = 0; (ended = ::waitpid(process, &status, WNOHANG)) != process;) {
    if (ended < 0) fail_errno("cannot wait for a process");
    const auto taken = duration_cast<milliseconds>(steady_clock::now() - start);
    hangs = limit && taken > *limit;
    if (hangs) ::kill(process, SIGKILL);
    std::this_thread::sleep_for(std::clamp(taken / 16, 1ms, 50ms));
  }
  if (hangs) return concat("the process hung, and was killed after ", limit->count(), " ms");
  if (WIFEXITED(status)) return concat("the process exited with status ", WEXITSTATUS(status));
  return concat("the process ended with signal ", WTERMSIG(status), " (",
                ::strsignal(WTERMSIG(status)), ")");
}

std::string last_errors(const Leg& leg) {
  std::vector<std::byte> room(2048);
  const File errors{leg.errors_file(), O_RDONLY};
  errors.seek(std::max(file_size(leg.errors_file()), room.size()) - room.size());
  const std::string_view text = text_of(errors.read(room));
  return std::string{text.substr(0, text.find_last_not_of('\n') + 1)};
}

}  // namespace

std::vector<LegEvent> run_leg(const Leg& leg, std::optional<std::chrono::milliseconds> limit) {
  using Kind = LegEvent::Kind;
  const std::string end = wait_for_end(spawn(leg), limit);

  std::vector<LegEvent> events;
  std::ifstream file{leg.events_file()};
  for (LegEvent event; file >> event;) events.push_back(event);
  if (events.empty() || events.back().kind == Kind::resumed ||
      events.back().kind == Kind::yielded) {
    const std::string errors = last_errors(leg);
    events.push_back({Kind::died, errors.empty() ? end : concat(end, ", and wrote: ", errors)});
  }
  if (events.back().kind == Kind::io_failed) fail(Errc::io, events.back().text);
  return events;
}

}  // namespace perdure::detail
