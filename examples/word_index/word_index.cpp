// A batch job that indexes the words of text files, and may be stopped at any moment. On SIGTERM or
// SIGINT it takes a snapshot and exits with 75. After a kill -9, it redoes at most a tenth of a
// phase. Either way the same command goes on, and each line of the index is written once.
//
// usage: word-index FOLDER PAUSE_MS FILES...
//
// The index goes to FOLDER/index.txt. FOLDER also holds the snapshot, while there is work left, and
// a trace of each process. PAUSE_MS is a rest after each percent, to leave time for a kill.

#include <sysexits.h>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <perdure/perdure.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <clocale>
#include <csignal>
#include <cwchar>
#include <cwctype>
#include <filesystem>
#include <iostream>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;

struct Place {
  std::size_t file;
  std::size_t line;
};

struct Progress {
  std::string phase;
  std::size_t percent = 0;
  bool operator==(const Progress&) const = default;
};

using Index = std::map<std::string, std::vector<Place>>;
using Indexer = perdure::Coroutine<Progress>;

/// Yields at each percent of a phase, and in a long one often enough to answer a signal promptly.
struct Meter {
  perdure::Yield<Progress>& yield;
  std::string phase;
  std::size_t total;
  std::size_t next = 0;

  void reach(std::size_t done) {
    if (done < next) return;
    next = done + std::clamp<std::size_t>(total / 100, 1, 1 << 20);
    yield({phase, done * 100 / std::max(total, done + 1)});
  }
};

/// Calls `found(word, end)` for each run of letters and digits in a line of UTF-8, in lower case.
template <class Found>
void split_words(const std::string& line, Found found) {
  std::string word;
  for (std::size_t at = 0; at <= line.size();) {
    std::mbstate_t state{};
    wchar_t character = 0;
    const std::size_t length = std::mbrtowc(&character, &line[at], line.size() + 1 - at, &state);
    const bool is_character = length != 0 && length <= MB_LEN_MAX;
    if (is_character && std::iswalnum(character) != 0) {
      std::array<char, MB_LEN_MAX> lower{};
      word.append(
          lower.data(),
          std::wcrtomb(lower.data(), static_cast<wchar_t>(std::towlower(character)), &state));
    } else if (!word.empty()) {
      found(std::exchange(word, {}), at);
    }
    at += is_character ? length : 1;
  }
}

// An ordinary function. Its locals, the map and both streams are all in each snapshot. A resume
// reopens the input where it was, and cuts off the output that came after the snapshot.
void build_index(perdure::Yield<Progress>& yield, const std::vector<fs::path>& files,
                 const fs::path& output) {
  Meter reading{yield, "reading", 0};
  for (const fs::path& file : files) reading.total += fs::file_size(file);

  Index index;
  perdure::AppendFile out{output, perdure::AppendFile::Start::empty};
  std::size_t bytes_before_line = 0;
  std::size_t places_found = 0;
  for (std::size_t file = 0; file < files.size(); ++file) {
    out << "file " << file << " is " << files[file] << '\n';
    perdure::InputFile in{files[file]};
    std::size_t number = 1;
    for (std::string line; std::getline(in, line); ++number) {
      if (line.find('\0') != std::string::npos) {
        throw std::runtime_error{files[file].string() + " has NUL bytes, so it is not UTF-8 text"};
      }
      split_words(line, [&](const std::string& word, std::size_t end) {
        index[word].push_back({file, number});
        ++places_found;
        reading.reach(bytes_before_line + end);
      });
      bytes_before_line += line.size() + 1;
    }
  }

  Meter writing{yield, "writing", places_found};
  std::size_t places_written = 0;
  for (const auto& [word, places] : index) {
    out << word << ' ' << places.size();
    for (const Place& place : places) {
      out << ' ' << place.file << ':' << place.line;
      writing.reach(places_written++);
    }
    out << '\n';
  }
  out.sync();
}

std::ostream& operator<<(std::ostream& out, const Progress& progress) {
  return out << progress.phase << ' ' << progress.percent << '%';
}

Indexer start_or_resume(const fs::path& snapshot, const fs::path& output,
                        const std::vector<fs::path>& files) {
  if (!fs::exists(snapshot)) {
    std::cout << "started" << std::endl;
    return Indexer{{.name = "word-index"}, build_index, files, output};
  }
  Indexer indexer = Indexer::resume(perdure::Snapshot::load(snapshot));
  std::cout << "resumed at " << indexer.value() << std::endl;
  return indexer;
}

volatile std::sig_atomic_t must_stop = 0;

/// Returns whether the work is finished.
bool run(Indexer& indexer, const fs::path& snapshot, std::chrono::milliseconds pause) {
  for (Progress shown; indexer.next();) {
    const Progress& now = indexer.value();
    if (must_stop != 0) {
      indexer.save_snapshot(snapshot);
      std::cout << "saved at " << now << std::endl;
      return false;
    }
    if (now == shown) continue;
    if (now.phase != shown.phase || now.percent / 10 != shown.percent / 10) {
      indexer.save_snapshot(snapshot);
    }
    shown = now;
    std::cout << now << std::endl;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  int pause_ms = 0;
  if (argc < 4 || !boost::conversion::try_lexical_convert(argv[2], pause_ms)) {
    std::cerr << "usage: word-index FOLDER PAUSE_MS FILES...\n";
    return 2;
  }
  const fs::path folder = argv[1];
  std::setlocale(LC_CTYPE, "C.UTF-8");
  for (const int signal : {SIGTERM, SIGINT}) std::signal(signal, [](int) { must_stop = 1; });

  const perdure::TraceRecorder recorder{folder / "traces"};
  const fs::path snapshot = folder / "index.snap";
  Indexer indexer = start_or_resume(snapshot, folder / "index.txt", {argv + 3, argv + argc});
  if (!run(indexer, snapshot, std::chrono::milliseconds{pause_ms})) return EX_TEMPFAIL;
  fs::remove(snapshot);
  std::cout << "finished" << std::endl;
} catch (const std::exception& error) {
  std::cerr << "word-index: " << error.what() << '\n';
  return 1;
}
