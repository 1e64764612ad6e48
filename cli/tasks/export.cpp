#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <locale>
#include <ostream>
#include <streambuf>

#include "cli/common/output.hpp"
#include "cli/query/task_store.hpp"
#include "cli/tasks/commands.hpp"
#include "cli/tasks/render.hpp"
#include "replay/text/text_layout.hpp"
#include "schema/base/file.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::tasks {
namespace {

namespace fs = std::filesystem;

/// Gives a sink whole lines, many at a time.
class LineBuffer : public std::streambuf {
 public:
  explicit LineBuffer(TextSink sink) : sink_(std::move(sink)) {}

 private:
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    held_.append(text, static_cast<std::size_t>(count));
    if (held_.size() >= 64 * 1024 && held_.back() == '\n') sync();
    return count;
  }

  int_type overflow(int_type character) override {
    held_ += traits_type::to_char_type(character);
    return character;
  }

  int sync() override {
    sink_(held_);
    held_.clear();
    return 0;
  }

  TextSink sink_;
  std::string held_;
};

void stream_history(const query::TaskStore& store, const TaskRecord& task, TextSink sink) {
  LineBuffer buffer{std::move(sink)};
  std::ostream out{&buffer};
  // The sink's own error then comes through.
  out.exceptions(std::ios::badbit);
  store.write_history(out, task);
}

void print_for_terminal(std::string_view lines) {
  std::string shown;
  for (std::size_t start = 0; start < lines.size();) {
    const std::size_t end = std::min(lines.find('\n', start), lines.size());
    shown += printable(lines.substr(start, end - start)) + '\n';
    start = end + 1;
  }
  print(shown);
}

/// Begins again if the task continues as new or is retried meanwhile.
void save_history(const query::TaskStore& store, const TaskRecord& task, const fs::path& path) {
  for (int attempt = 1;; ++attempt) {
    try {
      return replace_file(path, [&](const ByteSink& sink) {
        stream_history(store, task, [&](std::string_view text) { sink(bytes_of(text)); });
      });
    } catch (const Error& error) {
      if (error.code() != Errc::invalid_state || attempt == 5) throw;
    }
  }
}

void save_snapshot(const query::TaskStore& store, const TaskRecord& task, const fs::path& path) {
  const auto snapshot = store.snapshot(task);
  if (!snapshot) fail(Errc::invalid_state, "it has no snapshot");
  replace_file(path, [&](const ByteSink& sink) { sink(snapshot->image); });
}

/// What is harmless of the id, and the task's key to tell it from all others.
std::string file_name_of(const TaskRecord& task) {
  std::string name = task.id.substr(0, 100);
  std::ranges::replace_if(
      name, [](char c) { return !std::isalnum(c, std::locale::classic()) && c != '-'; }, '_');
  if (name.starts_with('-')) name[0] = '_';
  return concat(name, '.', static_cast<std::int64_t>(task.key), ".jsonl");
}

Json exported_json(const TaskRecord& task, const fs::path& path) {
  Json json;
  json["id"] = task.id;
  json["file"] = path.native();
  return json;
}

void print_exported(const ExportCommand& command, Json files, const std::string& subject) {
  if (!command.json) {
    return print(concat("Exported ", subject, " to ", printable(command.output.native()), ".\n"));
  }
  Json answer;
  answer["exported"] = std::move(files);
  print_json(std::move(answer));
}

void export_one(const ExportCommand& command, const query::TaskStore& store) {
  const TaskRecord task = store.find(command.id);
  const std::string title = titled("task", task.id);
  if (command.output == "-") {
    const TextSink sink = ::isatty(STDOUT_FILENO) != 0 ? print_for_terminal : print;
    return explaining([&] { stream_history(store, task, sink); }, "cannot export ", title);
  }
  const auto save = [&] {
    for (const char* suffix : {"", "-wal", "-shm"}) {
      if (std::error_code none; fs::equivalent(command.output, command.store + suffix, none)) {
        fail(Errc::invalid_argument, "that file is part of the store");
      }
    }
    (command.snapshot ? save_snapshot : save_history)(store, task, command.output);
  };
  explaining(save, "cannot export ", title, " to ", command.output.native());
  Json files;
  files.push_back(exported_json(task, command.output));
  print_exported(command, std::move(files), command.snapshot ? "the snapshot of " + title : title);
}

void export_many(const ExportCommand& command, const query::TaskStore& store) {
  const fs::path& folder = command.output;
  if (std::error_code none;
      ::mkdir(folder.c_str(), 0700) != 0 && (errno != EEXIST || !fs::is_directory(folder, none))) {
    fail_errno("cannot make the folder ", folder.native());
  }
  explaining([&] { sync_folder_of(folder); }, "cannot make the folder ", folder.native());
  Json files = Json::array();
  std::uint64_t exported = 0;
  std::uint64_t left_out = 0;
  store.for_each(command.filter, [&](const TaskRecord& task) {
    const fs::path path = folder / file_name_of(task);
    try {
      explaining([&] { save_history(store, task, path); }, "cannot export ",
                 titled("task", task.id), " to ", path.native());
    } catch (const Error& error) {
      if (error.code() == Errc::unknown_task) return;  // It has ended, and been pruned.
      if (error.code() != Errc::corrupt && error.code() != Errc::invalid_state) throw;
      std::fprintf(stderr, "perdure: %s\n", printable(error.what()).c_str());
      ++left_out;
      return;
    }
    ++exported;
    if (command.json) files.push_back(exported_json(task, path));
  });
  print_exported(command, std::move(files), counted(exported, "task"));
  if (left_out != 0) fail(Errc::invalid_state, "the export lacks ", counted(left_out, "task"));
}

}  // namespace

void ExportCommand::run() const {
  const query::TaskStore tasks{store};
  if (id.empty()) return export_many(*this, tasks);
  export_one(*this, tasks);
}

}  // namespace perdure::detail::tasks
