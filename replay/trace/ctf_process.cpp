#include "replay/trace/ctf_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <type_traits>

#include "replay/trace/temporary.hpp"
#include "replay/trace/trace.hpp"

namespace perdure::detail {
namespace {

/// The library needs about a tenth of this for a kernel trace. A packet of size 0 takes all there
/// is.
constexpr rlim_t child_memory_bytes = 512 << 20;

/// All that the child says, once, at its end.
struct ChildAnswer {
  bool failed = false;
  Errc code{};
  std::string message;
  ConvertedDescription description;
};

/// Puts values into bytes or takes them out. Both processes run one executable, so this is no
/// format.
class AnswerCodec {
 public:
  enum class Direction { put, take };

  AnswerCodec(Direction direction, std::string& bytes) : direction_(direction), bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

 private:
  void transfer_bytes(void* data, std::size_t size) {
    if (direction_ == Direction::put) {
      bytes_.append(static_cast<const char*>(data), size);
    } else {
      taken_ += bytes_.copy(static_cast<char*>(data), size, taken_);
    }
  }

  template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
  void transfer(Plain& value) { transfer_bytes(&value, sizeof value); }

  template <class Container>
  requires requires(Container items) { items.resize(0); }
  void transfer(Container& items) {
    std::size_t size = items.size();
    transfer(size);
    items.resize(size);
    for (auto& item : items) transfer(item);
  }

  void transfer(replay::Type::Label& label) { (*this)(label.name, label.first, label.last); }
  void transfer(replay::Type& type) {
    auto& [kind, name, bytes, is_signed, is_hex, labels, length, parts] = type;
    (*this)(kind, name, bytes, is_signed, is_hex, labels, length, parts);
  }
  void transfer(replay::EventType& type) { (*this)(type.name, type.fields); }
  void transfer(ConvertedStream& stream) { (*this)(stream.name, stream.losses); }
  void transfer(ChildAnswer& answer) {
    auto& [uuid, producer, event_types, streams] = answer.description;
    (*this)(answer.failed, answer.code, answer.message, uuid, producer, event_types, streams);
  }

  Direction direction_;
  std::string& bytes_;
  std::size_t taken_ = 0;
};

template <class Resource>
void lower_limit(Resource resource, rlim_t most) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_cur, most);
  if (setrlimit(resource, &limit) != 0) fail_errno("cannot limit the process that converts it");
}

void confine_child(std::uint64_t input_bytes) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SIGINT, SIGTERM}) {
    std::signal(signal, SIG_DFL);
  }
  std::signal(SIGXFSZ, SIG_IGN);
  const File null{"/dev/null", O_WRONLY};
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) dup2(null.descriptor(), output);

  rlim_t inherited_pages = 0;
  std::ifstream{"/proc/self/statm"} >> inherited_pages;
  lower_limit(RLIMIT_AS, inherited_pages * sysconf(_SC_PAGESIZE) + child_memory_bytes);
  lower_limit(RLIMIT_CPU, 10 + (input_bytes >> 20));
  lower_limit(RLIMIT_CORE, 0);
}

[[noreturn]] void run_child(const std::filesystem::path& directory, std::uint64_t input_bytes,
                            const File& packets, const File& reply) noexcept {
  ChildAnswer answer;
  try {
    confine_child(input_bytes);
    answer.description = convert_ctf(directory, packets);
  } catch (const Error& error) {
    packets.resize(0);  // On a full disk, this makes room for the answer.
    answer = {true, error.code(), error.what(), {}};
  }
  std::string bytes;
  AnswerCodec{AnswerCodec::Direction::put, bytes}(answer);
  reply.write(bytes_of(bytes));
  _exit(0);
}

/// A forked process, which is killed if nobody waits for it.
class ForkedChild {
 public:
  template <class Body>
  explicit ForkedChild(const Body& body) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("cannot start a process to convert it");
    pid_ = fork();
    if (pid_ == 0) body();
    const int cause = errno;
    close(ends[1]);
    alive_ = ends[0];
    if (pid_ > 0) return;
    close(alive_);
    fail(Errc::io,
         "cannot start a process to convert it: ", std::generic_category().message(cause));
  }

  ~ForkedChild() {
    if (pid_ > 0) {
      kill(pid_, SIGKILL);
      wait();
    }
    close(alive_);
  }

  ForkedChild(const ForkedChild&) = delete;
  ForkedChild& operator=(const ForkedChild&) = delete;

  [[nodiscard]] bool ends_within(int milliseconds) const {
    pollfd hangup{alive_, POLLIN, 0};
    return poll(&hangup, 1, milliseconds) > 0;
  }

  /// The status, as of waitpid(2). It is 0 where the program has the system reap its children.
  int wait() {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
    pid_ = 0;
    return status;
  }

 private:
  pid_t pid_ = 0;
  /// A pipe that only the child holds open.
  int alive_ = -1;
};

/// The child shares the position, and only appends.
std::uint64_t bytes_written_to(const File& file) { return lseek(file.descriptor(), 0, SEEK_CUR); }

}  // namespace

ConvertedTrace convert_in_child(const std::filesystem::path& directory,
                                const replay::ProgressCallback& progress) {
  std::uint64_t input_bytes = 1;
  for (const auto& file : data_files_in(directory)) input_bytes += file_size(file);
  const auto packets = temporary_file();
  const auto reply = temporary_file();

  ForkedChild child{[&] { run_child(directory, input_bytes, *packets, *reply); }};
  while (!child.ends_within(100)) {
    // The converted trace has about the size of the original.
    if (progress) progress(std::min(bytes_written_to(*packets), input_bytes - 1), input_bytes);
  }
  if (progress) progress(input_bytes, input_bytes);
  const int status = child.wait();
  std::string bytes(bytes_written_to(*reply), '\0');
  if (status != 0 || bytes.empty()) {
    fail(Errc::corrupt, "libbabeltrace2 crashes on it, or runs out of memory or time");
  }

  reply->seek(0);
  bytes.resize(reply->read(std::as_writable_bytes(std::span{bytes})).size());
  ChildAnswer answer;
  AnswerCodec{AnswerCodec::Direction::take, bytes}(answer);
  if (answer.failed) throw Error{answer.code, answer.message};
  return {std::move(answer.description), packets};
}

}  // namespace perdure::detail
