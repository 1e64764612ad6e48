#include "cli/tasks/arguments.hpp"

#include <string>

#include "cli/tasks/commands.hpp"
#include "cli/tasks/values.hpp"
#include "runtime/store/payload.hpp"

namespace perdure::detail::tasks {
namespace {

using Action = Control::Action;

std::string verbatim(std::string_view text) { return std::string{text}; }

/// An empty one, as from a variable that is not set, would otherwise match every task.
std::string name_from(std::string_view text) {
  check_name(text, "it");
  return std::string{text};
}

std::string path_from(std::string_view text) {
  if (text.empty()) throw Error{Errc::invalid_argument, "it is empty"};
  return std::string{text};
}

template <class Parsed>
Subcommand<Parsed> add_command(CLI::App& parent, const std::string& name, const std::string& help,
                               const std::vector<std::string>& examples,
                               void (*check)(const CLI::App&, const Parsed&) = nullptr) {
  const auto added = add_subcommand<Parsed>(parent, name, help, examples, check);
  add_value(added.app, "--store", "FILE_OR_URL", added.command.store, path_from,
            "A SQLite file, or PostgreSQL's URL or keywords")
      ->envname("PERDURE_STORE")
      ->required();
  added.app.add_flag("--json", added.command.json, "Print JSON instead of text");
  return added;
}

CLI::Option* add_id(CLI::App& app, std::string& id) {
  return add_value(app, "ID", "", id, verbatim, "The task's id");
}

std::vector<CLI::Option*> add_filters(CLI::App& app, TaskFilter& filter) {
  app.option_defaults()->group("Filters");
  return {add_value(app, "--status", "LIST", filter.statuses, statuses_from,
                    "Such as failed,diverged; also unfinished and ended"),
          add_value(app, "--name", "NAME", filter.name, name_from, "The definition's name"),
          add_value(app, "--queue", "NAME", filter.queue, name_from, "The queue's name"),
          add_value(app, "--prefix", "TEXT", filter.id_prefix, name_from, "What ids begin with")};
}

void add_payload(CLI::App& app, PayloadSource& source, const std::string& help) {
  auto* text = add_value(app, "JSON", "", source.text, verbatim, help + "; by default null");
  add_value(app, "--file", "FILE", source.file, path_from,
            "Read the JSON from FILE; - is standard input")
      ->excludes(text);
}

void add_list(CLI::App& parent) {
  auto [app, command] = add_command<ListCommand>(
      parent, "list", "List tasks, oldest first",
      {"--store orders.db --status failed,diverged --since 2h", "--store orders.db --all --json"},
      [](const CLI::App&, const ListCommand& list) {
        if (list.filter.limit == 0) throw CLI::ValidationError{"--limit", "expected 1 or more"};
      });
  TaskFilter& filter = command.filter;
  auto* limit = add_number(app, "--limit", filter.limit, "The most tasks to list; by default 100");
  app.add_flag("--all", command.all, "List every task that matches")->excludes(limit);
  add_text(app, "--after", "N", "Go on from where a list ended",
           [&filter](const std::string& text) {
             filter.after = TaskKey{number_from<std::int64_t>("--after", text)};
           });
  add_filters(app, filter);
  add_value(app, "--since", "WHEN", filter.submitted_since, past_time_from,
            "Submitted since a time, or within a duration such as 2h");
  add_value(app, "--before", "WHEN", filter.submitted_before, past_time_from,
            "Submitted before a time, or longer ago than a duration");
}

void add_show(CLI::App& parent) {
  auto [app, command] = add_command<ShowCommand>(
      parent, "show", "Show a task's state, what it waits for, its history and its locals",
      {"--store orders.db order-17", "--store orders.db order-17 --from 0 --entries 100 --full"});
  add_id(app, command.id)->required();
  add_number(app, "--from", command.from, "Begin the history here; by default it shows the end");
  add_number(app, "--entries", command.entries, "Of the history; by default 20");
  app.add_flag("--full", command.full, "Cut no payload or list short");
}

void add_submit(CLI::App& parent) {
  auto [app, command] = add_command<SubmitCommand>(
      parent, "submit", "Submit a task; the same id again is the same task",
      {R"(--store orders.db fulfil order-17 '{"cents": 1250}' --wait)",
       "--store orders.db fulfil order-18 --file order.json --queue eu --start-at 10m"});
  add_value(app, "NAME", "", command.name, verbatim, "The definition's name")->required();
  add_id(app, command.id)->required();
  add_payload(app, command.input, "The argument, or an array of several");
  app.add_flag("--allow-unknown-name", command.allow_unknown_name,
               "Submit it even if no worker has defined NAME yet");
  auto* wait = app.add_flag("--wait", command.wait, "Wait for the task, and print its result");
  add_value(app, "--timeout", "DURATION", command.timeout, duration_from,
            "Stop waiting after this; the task goes on")
      ->needs(wait);

  app.option_defaults()->group("Where and when it starts");
  SubmitOptions& options = command.options;
  add_value(app, "--queue", "NAME", options.queue, name_from, "By default, default");
  add_value(app, "--key", "TEXT", options.queue_key, name_from,
            "Whom it works for, such as a tenant");
  add_number(app, "--priority", options.priority, "Higher ones start first; by default 0");
  add_value(app, "--start-at", "WHEN", options.start_at, future_time_from,
            "Not before a time, or a duration from now");
  add_value(app, "--deadline", "WHEN", options.deadline, future_time_from,
            "Cancel it at a time, or a duration from now");
}

void add_signal(CLI::App& parent) {
  auto [app, command] = add_command<SignalCommand>(
      parent, "signal", "Send a signal to a task",
      {"--store orders.db order-17 approved true --idempotency-key review-4"});
  add_id(app, command.id)->required();
  add_value(app, "NAME", "", command.name, verbatim, "The signal's name")->required();
  add_payload(app, command.payload, "The payload");
  add_value(app, "--idempotency-key", "TEXT", command.idempotency_key, name_from,
            "The task gets only the first signal with this name and key");
}

void add_cancel_and_retry(CLI::App& parent) {
  auto [app, command] = add_command<ControlCommand>(
      parent, "cancel", "Cancel a task, which may clean up first", {"--store orders.db order-17"});
  add_id(app, command.control.id)->required();
  app.add_flag_callback(
      "--force", [&control = command.control] { control.action = Action::terminate; },
      "End it at once, running none of its code");

  auto retry = add_command<ControlCommand>(
      parent, "retry", "Run a failed, diverged or crashed task again, from its journal",
      {"--store orders.db order-17"});
  retry.command.control.action = Action::retry;
  add_id(retry.app, retry.command.control.id)->required();
}

void add_pause_or_resume(CLI::App& parent, const std::string& name, Action action,
                         const std::string& help) {
  auto [app, command] = add_command<ControlCommand>(
      parent, name, help, {"--store orders.db order-17", "--store orders.db --queue eu"},
      [](const CLI::App& given, const ControlCommand& parsed) {
        if (given.count("ID") == 0 && parsed.queue.empty())
          throw CLI::RequiredError{"ID or --queue"};
      });
  command.control.action = action;
  auto* id = add_id(app, command.control.id);
  add_value(app, "--queue", "NAME", command.queue, name_from, "A queue, instead of a task")
      ->excludes(id);
}

void check_export(const CLI::App& given, const ExportCommand& command) {
  if (given.count("ID") == 0 && given.count("--unfinished") == 0) {
    throw CLI::RequiredError{"ID or --unfinished"};
  }
  for (const char* flag : {"--unfinished", "--snapshot", "--json"}) {
    if (given.count(flag) != 0 && command.output == "-") throw CLI::RequiresError{flag, "--output"};
  }
  if (std::ranges::any_of(command.filter.statuses, has_ended)) {
    throw CLI::ValidationError{"--status", "--unfinished exports no task that has ended"};
  }
}

void add_export(CLI::App& parent) {
  auto [app, command] = add_command<ExportCommand>(
      parent, "export", "Write a task's history, or those of all unfinished tasks, for replay",
      {"--store orders.db order-17 --output order-17.jsonl",
       "--store orders.db --unfinished --output histories"},
      check_export);
  command.filter.statuses = statuses_from("unfinished");
  auto* id = add_value(app, "ID", "", command.id, name_from, "The task's id");
  auto* unfinished =
      app.add_flag("--unfinished")->description("Every unfinished task, each in a file");
  unfinished->excludes(id);
  add_value(app, "-o,--output", "PATH", command.output, path_from,
            "The file or folder. Without it, one history goes to standard output");
  app.add_flag("--snapshot", command.snapshot, "Write its snapshot instead, for perdure inspect")
      ->excludes(unfinished);
  for (CLI::Option* filter : add_filters(app, command.filter)) filter->needs(unfinished);
}

void add_prune(CLI::App& parent) {
  auto [app, command] = add_command<PruneCommand>(
      parent, "prune", "Delete tasks that have ended, which frees their ids",
      {"--store orders.db --older-than 30d",
       "--store orders.db --older-than 2026-03-01 --status succeeded --dry-run"},
      [](const CLI::App&, const PruneCommand& prune) {
        if (!std::ranges::all_of(prune.filter.statuses, has_ended)) {
          throw CLI::ValidationError{"--status", "only tasks that have ended can be pruned"};
        }
      });
  command.filter.statuses = statuses_from("ended");
  add_value(app, "--older-than", "WHEN", command.before, past_time_from,
            "Ended before a time, or longer ago than a duration")
      ->required();
  app.add_flag("--dry-run", command.dry_run, "Only count them");
  add_filters(app, command.filter);
}

void add_queues(CLI::App& parent) {
  auto [app, command] = add_command<QueuesCommand>(
      parent, "queues", "List the queues, or set the limits of one",
      {"--store orders.db", "--store orders.db eu --concurrency 50 --per-key 5 --rate 100/s"});
  auto* queue = add_value(app, "NAME", "", command.queue, name_from, "Only this queue");
  app.option_defaults()->group("Limits (0 is none, and those not given stay as they are)");
  for (CLI::Option* limit :
       {add_number(app, "--concurrency", command.concurrency, "Started, unfinished tasks"),
        add_number(app, "--per-worker", command.concurrency_per_worker, "In one worker's memory"),
        add_number(app, "--per-key", command.concurrency_per_key, "Started tasks with one key"),
        add_value(app, "--rate", "N/TIME", command.rate, rate_from, "Starts, as 100/s or 5/10m")}) {
    limit->needs(queue);
  }
}

}  // namespace

void add_tasks(CLI::App& parent) {
  CLI::App& app = *parent.add_subcommand("tasks", "List, show and control the tasks in a store");
  app.require_subcommand(1);
  app.footer(
      "Examples:\n"
      "  perdure tasks list --store orders.db\n"
      "  perdure tasks submit --help");
  add_list(app);
  add_show(app);
  add_submit(app);
  add_signal(app);
  add_cancel_and_retry(app);
  add_pause_or_resume(app, "pause", Action::pause, "Hold a task, or let a queue start none");
  add_pause_or_resume(app, "resume", Action::resume, "Let a paused task or queue go on");
  add_export(app);
  add_prune(app);
  add_queues(app);
  add_command<BuildsCommand>(app, "builds", "List the builds that still have unfinished tasks",
                             {"--store orders.db"});
}

}  // namespace perdure::detail::tasks
