#include "replay/trace/ctf_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "replay/trace/conversion.pb.h"
#include "replay/trace/temporary.hpp"
#include "replay/trace/trace.hpp"

namespace perdure::detail {
namespace {

/// The library needs about a tenth of this for a kernel trace. A packet of size 0 takes all there
/// is.
constexpr rlim_t child_memory_bytes = 512 << 20;

void to_message(const replay::Type& type, conversion::Type& message) {
  message.set_kind(static_cast<std::uint32_t>(type.kind));
  message.set_name(type.name);
  message.set_bytes(type.bytes);
  message.set_is_signed(type.is_signed);
  message.set_is_hex(type.is_hex);
  message.set_length(type.length);
  for (const auto& [name, first, last] : type.labels) {
    auto& label = *message.add_labels();
    label.set_name(name);
    label.set_first(first);
    label.set_last(last);
  }
  for (const replay::Type& part : type.parts) to_message(part, *message.add_parts());
}

void to_message(const ConvertedDescription& description, conversion::Answer& message) {
  message.set_uuid(description.uuid);
  message.set_producer(description.producer);
  for (const replay::EventType& type : description.event_types) {
    auto& event_type = *message.add_event_types();
    event_type.set_name(type.name);
    to_message(type.fields, *event_type.mutable_fields());
  }
  for (const auto& [name, losses] : description.streams) {
    auto& stream = *message.add_streams();
    stream.set_name(name);
    stream.set_events_discarded(losses.events_discarded);
    stream.set_packets_missing(losses.packets_missing);
  }
}

replay::Type from_message(const conversion::Type& message) {
  replay::Type type{.kind = static_cast<replay::Type::Kind>(message.kind()),
                    .name = message.name(),
                    .bytes = message.bytes(),
                    .is_signed = message.is_signed(),
                    .is_hex = message.is_hex(),
                    .length = message.length()};
  for (const auto& label : message.labels()) {
    type.labels.push_back({label.name(), label.first(), label.last()});
  }
  for (const auto& part : message.parts()) type.parts.push_back(from_message(part));
  return type;
}

ConvertedDescription from_message(const conversion::Answer& message) {
  ConvertedDescription description{message.uuid(), message.producer(), {}, {}};
  for (const auto& type : message.event_types()) {
    description.event_types.push_back({type.name(), 0, from_message(type.fields())});
  }
  for (const auto& stream : message.streams()) {
    description.streams.push_back(
        {stream.name(), {stream.events_discarded(), stream.packets_missing()}});
  }
  return description;
}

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
  conversion::Answer answer;
  try {
    confine_child(input_bytes);
    to_message(convert_ctf(directory, packets), answer);
  } catch (const Error& error) {
    packets.resize(0);  // On a full disk, this makes room for the answer.
    answer.mutable_failure()->set_code(static_cast<int>(error.code()));
    answer.mutable_failure()->set_text(error.what());
  }
  reply.write(bytes_of(answer.SerializeAsString()));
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
  reply->seek(0);
  conversion::Answer answer;
  if (status != 0 || !answer.ParseFromFileDescriptor(reply->descriptor()) ||
      !(answer.has_failure() || answer.has_producer())) {
    fail(Errc::corrupt, "libbabeltrace2 crashes on it, or runs out of memory or time");
  }
  if (answer.has_failure()) {
    throw Error{static_cast<Errc>(answer.failure().code()), answer.failure().text()};
  }
  return {from_message(answer), packets};
}

}  // namespace perdure::detail
