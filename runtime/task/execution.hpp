#pragma once

#include <perdure/detail/core.hpp>
#include <perdure/detail/definition.hpp>

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/store/batch.hpp"
#include "runtime/task/journal.hpp"
#include "runtime/task/progress.hpp"
#include "runtime/task/request.hpp"

namespace perdure::detail {

struct CallRecord;

struct TaskIdentity {
  std::string id;
  std::string name;
  Owner owner;
};

/// One run of a task in this process: its fiber, moved along by its journal. It has no thread and
/// no store, and runs no step. What the task asks for past the journal's end piles up in
/// `unwritten`.
///
/// The task gets events one at a time, in the journal's order, and only while it waits. So its
/// state follows from its journal alone, whether that was just written, or is being re-executed.
class Execution {
 public:
  /// Why `advance` returned.
  enum class Stop : std::uint8_t {
    waiting,     ///< For an event that has not been recorded.
    writing,     ///< For `confirm`, or for `confirm_children`.
    yielded,     ///< It can go on.
    published,   ///< It can go on, and `unwritten` has a value that clients should see soon.
    checkpoint,  ///< It can go on, and asks for a snapshot.
    ended,       ///< See `ending`.
  };

  /// A body at its top, with what `first` has of earlier runs. Throws `Errc::limit_exceeded` if
  /// there is no room for it, and `Errc::invalid_argument` if the input does not fit the
  /// definition.
  Execution(const Definition& definition, TaskIdentity identity, const Environment& environment,
            Journal journal, std::string_view input, Progress first, std::size_t stack_bytes);
  /// A body as it was at `snapshot`. Throws `Error` if that cannot be used.
  Execution(const Definition& definition, TaskIdentity identity, const Environment& environment,
            Journal journal, const StoredSnapshot& snapshot, const ResumeOptions& options);
  /// Never unwinds the body. Any thread may.
  ~Execution();
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  /// A long re-execution lets other tasks run after this many requests.
  static constexpr unsigned default_requests = 4096;

  /// Runs the task as far as it can go, or until it has been served that many `requests`. After
  /// `Errc::unavailable` from the journal, it can be called again.
  Stop advance(unsigned requests = default_requests);
  /// How often the task's own code has run.
  [[nodiscard]] std::uint64_t slices() const { return slices_; }
  [[nodiscard]] std::uint64_t used_bytes() const;

  /// A `Conclusion` or a `Continuation`, once it has ended. A task that diverges has ended too, and
  /// then nothing of `unwritten` may be written.
  [[nodiscard]] decltype(TaskWrite::then)& ending() { return ending_; }

  /// Adds an event to the journal.
  void record(EntryKind kind, Sequence sequence, std::string payload, TimePoint time);
  /// The task may now see the first `length` entries.
  void confirm(std::uint64_t length) { journal_.confirm(length); }

  /// Whether the task is detaching a child whose spawn is written, and needs `confirm_children`.
  [[nodiscard]] bool awaits_children() const {
    return awaits_children_ && journal_.written() >= spawns_end_;
  }
  /// Each child that the store refused to make has had its failure recorded.
  void confirm_children();

  [[nodiscard]] TaskWrite& unwritten() { return unwritten_; }
  /// The lines that were logged and are now written, once each.
  [[nodiscard]] std::vector<std::string> take_lines();
  /// The steps that were issued, failed an attempt or were abandoned since the last call.
  [[nodiscard]] std::vector<Sequence> take_changed_steps();

  /// What a task that is `waiting` waits for.
  [[nodiscard]] std::span<const Sequence> awaited() const;
  [[nodiscard]] bool can_be_cancelled() const;
  [[nodiscard]] std::string describe_wait() const;

  /// Null unless that command is open.
  [[nodiscard]] Open* find(Sequence sequence);
  /// A command that must be open.
  [[nodiscard]] Open& at(Sequence sequence);
  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] const Journal& journal() const { return journal_; }
  [[nodiscard]] const TaskIdentity& identity() const { return identity_; }
  [[nodiscard]] Fiber& fiber() const { return *fiber_; }

  /// Not while the journal is being replayed. Throws `Error` if it is refused.
  [[nodiscard]] StoredSnapshot snapshot(const SnapshotOptions& options);

 private:
  /// Thrown when the code and the journal disagree.
  struct Divergence {
    std::string message;
  };

  /// What serving a request leads to. With nothing, the task goes on.
  using Next = std::optional<Stop>;

  Stop run(unsigned requests);
  Next serve_request();
  void conclude();

  // execution_commands.cpp
  Next serve(const ask::StartStep& step);
  Next serve(const ask::StartTimer& timer);
  Next serve(const ask::StartReceive& receive);
  Next serve(const ask::SpawnChild& spawn);
  Next serve(const ask::Detach& detach);
  Next serve(const ask::Draw& draw);
  Next serve(const ask::Patch& patch);
  Next serve(const ask::Publish& publish);
  Next serve(const ask::Log& log);
  Next serve(const ask::Checkpoint& checkpoint);
  Next serve(const ask::Continue& next);
  template <class Check>
  bool passes(Check check, std::string_view operation, std::string_view name);
  /// The next recorded command, or null, after passing the unnumbered ones that the code lacks.
  const Entry* recorded_command();
  /// Consumes the command that the task now issues, or returns nothing if it is a new one.
  std::optional<Entry> match(EntryKind kind, std::string_view name);
  enum class Numbered : bool { no, yes };
  const Entry& issue(EntryKind kind, std::string_view name, std::string payload,
                     Numbered numbered = Numbered::yes);
  static void require_same_values(const Entry& command, const CallRecord& recorded,
                                  const CallRecord& now);
  /// The `Failure` of a child that could not be made, or empty.
  [[nodiscard]] std::string refusal_of(Sequence child);
  void append(Entry& entry);
  Open& open_command(const Entry& command);
  void arm(Open& open, TimePoint due, Duration duration) const;
  [[nodiscard]] std::string draw_value(Port::Drawn what) const;

  // execution_waits.cpp
  Next serve(const ask::Wait& wait);
  Next serve(const ask::WaitForSteps& wait);
  Next serve(const ask::Drop& drop);
  /// Gives the task one event, or says why it cannot.
  Next block();
  void apply(Entry event);
  void apply_to_step(Open& step, const Entry& event);
  void apply_cancel();
  std::optional<std::size_t> first_finished(std::span<const Sequence> futures);
  void hand_over(const Open& finished, ValueSink& sink);
  void fill(ValueSink& sink, std::string_view payload, EntryKind kind, std::string_view name,
            bool recovered);
  void abandon(Sequence sequence, Open& step);
  void free_call(StepCall* call);
  void answer(std::uint64_t value = 0) const;
  /// Throws, in the task, what `make` returns. That runs on the task's heap.
  void answer_with_error(const std::function<std::exception_ptr()>& make) const;
  [[noreturn]] static void diverge(const Entry& recorded, std::string_view code_does);

  const Definition* definition_;
  TaskIdentity identity_;
  const Environment* environment_;
  Journal journal_;
  Progress progress_;
  FiberPtr fiber_;
  TaskBodyBase* body_ = nullptr;
  std::uint64_t slices_ = 0;

  TaskWrite unwritten_;
  decltype(TaskWrite::then) ending_;
  /// The task goes on once this many entries are written.
  std::uint64_t held_until_ = 0;
  /// The journal's length after the last spawn that this process issued.
  std::uint64_t spawns_end_ = 0;
  Sequence children_known_before_ = 0;
  bool awaits_children_ = false;
  std::vector<std::string> lines_;
  std::set<Sequence> unfinished_steps_;
  std::vector<Sequence> changed_steps_;
  /// The step that a destructor, or the end of the body, is waiting for.
  Sequence last_wait_ = 0;
};

/// As in "step `charge`".
std::string describe_command(EntryKind kind, std::string_view name);

}  // namespace perdure::detail
