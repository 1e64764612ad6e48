#include "tests/support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace perdure::test {

namespace {

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Process::Process(std::vector<std::string> command, std::vector<std::string> environment) {
  for (char** setting = environ; *setting != nullptr; ++setting) environment.emplace_back(*setting);

  const std::string out = output_ / "out";
  const std::string err = output_ / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  const int failure =
      posix_spawnp(&pid_, command.at(0).c_str(), &actions, nullptr, null_terminated(command).data(),
                   null_terminated(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw std::system_error{failure, std::generic_category(), command[0]};
}

Process::~Process() {
  if (pid_ != 0) kill();
}

std::string Process::output_so_far() const { return read_file(output_ / "out"); }

Outcome Process::wait() {
  int status = 0;
  if (::waitpid(std::exchange(pid_, 0), &status, 0) < 0) {
    throw std::system_error{errno, std::generic_category(), "waitpid"};
  }
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), output_so_far(),
          read_file(output_ / "err")};
}

Outcome Process::kill() {
  // Process id 0 would stand for the whole process group.
  if (pid_ == 0) throw std::logic_error{"the process has been waited for"};
  ::kill(pid_, SIGKILL);
  return wait();
}

Outcome run(std::vector<std::string> command, std::vector<std::string> environment) {
  return Process{std::move(command), std::move(environment)}.wait();
}

}  // namespace perdure::test
