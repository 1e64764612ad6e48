// Builds an index of the words in some text files, and survives being killed at any moment.
//
// usage: word-index FOLDER PAUSE_MS FILES...
//
// The index goes to FOLDER/index.txt. FOLDER also holds the snapshot, while there is work left, and
// a trace of each process. PAUSE_MS slows the work down, to leave time for a kill.

#include <perdure/perdure.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <clocale>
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
  std::size_t percent;
  std::size_t words;
};

using Index = std::map<std::string, std::vector<Place>>;
using Indexer = perdure::Coroutine<Progress>;

constexpr std::size_t slice_count = 48;
constexpr std::size_t slices_per_snapshot = 3;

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

// An ordinary function. Its locals, the map and both streams are all in each snapshot.
void build_index(perdure::Yield<Progress>& yield, const std::vector<fs::path>& files,
                 const fs::path& output) {
  std::size_t total_bytes = 0;
  for (const fs::path& file : files) total_bytes += fs::file_size(file);

  Index index;
  perdure::AppendFile out{output, perdure::AppendFile::Start::empty};
  std::size_t bytes_before_line = 0;
  std::size_t slice = 0;
  for (std::size_t file = 0; file < files.size(); ++file) {
    out << "file " << file << " is " << files[file] << std::endl;
    perdure::InputFile in{files[file]};
    std::size_t number = 1;
    for (std::string line; std::getline(in, line); ++number) {
      if (line.find('\0') != std::string::npos) {
        throw std::runtime_error{files[file].string() + " has NUL bytes, so it is not UTF-8 text"};
      }
      split_words(line, [&](const std::string& word, std::size_t end) {
        index[word].push_back({file, number});
        const std::size_t bytes = bytes_before_line + end;
        if (bytes * slice_count > slice * total_bytes) {
          ++slice;
          yield({std::min<std::size_t>(100, bytes * 100 / (total_bytes + 1)), index.size()});
        }
      });
      bytes_before_line += line.size() + 1;
    }
  }

  for (const auto& [word, places] : index) {
    out << word << ' ' << places.size();
    for (const Place& place : places) out << ' ' << place.file << ':' << place.line;
    out << '\n';
  }
  out.flush();
}

Indexer start_or_resume(const fs::path& snapshot, const fs::path& output,
                        const std::vector<fs::path>& files) {
  if (!fs::exists(snapshot)) {
    std::cout << "started" << std::endl;
    return Indexer{{.name = "word-index"}, build_index, files, output};
  }
  Indexer indexer = Indexer::resume(perdure::Snapshot::load(snapshot));
  std::cout << "resumed at " << indexer.value().percent << "%, as generation "
            << indexer.owner().generation << std::endl;
  return indexer;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "usage: word-index FOLDER PAUSE_MS FILES...\n";
    return 2;
  }
  const fs::path folder = argv[1];
  const std::chrono::milliseconds pause{std::stoi(argv[2])};
  std::setlocale(LC_CTYPE, "C.UTF-8");

  const perdure::TraceRecorder recorder{folder / "traces"};
  const fs::path snapshot = folder / "index.snap";
  Indexer indexer = start_or_resume(snapshot, folder / "index.txt", {argv + 3, argv + argc});
  for (std::size_t slice = 1; indexer.next(); ++slice) {
    if (slice % slices_per_snapshot == 0) indexer.save_snapshot(snapshot);
    std::cout << "at " << indexer.value().percent << "% with " << indexer.value().words << " words"
              << std::endl;
    std::this_thread::sleep_for(pause);
  }
  fs::remove(snapshot);
  std::cout << "finished" << std::endl;
} catch (const std::exception& error) {
  std::cerr << "word-index: " << error.what() << '\n';
  return 1;
}
