#include "replay/trace/ctf_salvage.hpp"

#include <fcntl.h>

#include <optional>
#include <span>
#include <string_view>

#include "replay/trace/packet_file.hpp"
#include "replay/trace/temporary.hpp"
#include "replay/trace/trace.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t salvage_block_bytes = 64 * 1024;

/// A file's start, the places with CTF's magic number, where packets probably start, and its end.
std::vector<std::uint64_t> packet_bounds(const PacketReader& in) {
  std::vector<std::uint64_t> bounds{0};
  std::string block(salvage_block_bytes, '\0');
  for (std::uint64_t offset = 0; offset < in.file_bytes(); offset += block.size() - 3) {
    const std::string_view bytes{block.data(), in.read(offset, block.data(), block.size())};
    for (auto at = bytes.find('\xC1'); at != bytes.npos; at = bytes.find('\xC1', at + 1)) {
      const std::string_view word = bytes.substr(at, 4);
      const bool is_magic = word == "\xC1\x1F\xFC\xC1" || word == "\xC1\xFC\x1F\xC1";
      if (is_magic && offset + at != 0) bounds.push_back(offset + at);
    }
  }
  bounds.push_back(in.file_bytes());
  return bounds;
}

/// Builds a trace from copies of the parts of another that the library accepts.
class Salvage {
 public:
  Salvage(const fs::path& directory, DamageLog& damage) : damage_(damage) {
    for (const TemporaryFolder* folder : {&trial_, &kept_}) {
      fs::create_symlink(fs::absolute(directory / "metadata"), folder->path() / "metadata");
    }
    if (const auto cause = refusal()) fail(Errc::corrupt, "its `metadata` is damaged: ", *cause);
  }

  void add(const fs::path& path) {
    const PacketFile file{path};
    const PacketReader in{file};
    add_packets(path, in, packet_bounds(in));
  }

  [[nodiscard]] const fs::path& folder() const { return kept_.path(); }

 private:
  /// Halves what is refused until single packets are left, or too many trials have failed.
  void add_packets(const fs::path& path, const PacketReader& in,
                   std::span<const std::uint64_t> bounds) {
    const std::uint64_t begin = bounds.front();
    const std::string name = path.filename().string() + (begin == 0 ? "" : concat('@', begin));
    copy_part(in, begin, bounds.back(), trial_.path() / name);
    const std::optional<std::string> cause = refusal();
    if (!cause) return fs::rename(trial_.path() / name, kept_.path() / name);
    fs::remove(trial_.path() / name);

    if (bounds.size() > 2 && ++halvings_ <= most_halvings) {
      add_packets(path, in, bounds.first(bounds.size() / 2 + 1));
      add_packets(path, in, bounds.subspan(bounds.size() / 2));
    } else {
      damage_.add(error_at(Errc::corrupt, path, begin, "the next ", bounds.back() - begin,
                           " bytes are left out, because ", *cause));
    }
  }

  static void copy_part(const PacketReader& in, std::uint64_t begin, std::uint64_t end,
                        const fs::path& to) {
    const File out{to, O_WRONLY | O_CREAT};
    std::string block(salvage_block_bytes, '\0');
    for (; begin < end; begin += block.size()) {
      const std::size_t bytes = in.read(begin, block.data(), std::min(block.size(), end - begin));
      write_temporary(out, bytes_of(block).first(bytes));
    }
  }

  /// Why the library refuses the trial trace, if it does.
  [[nodiscard]] std::optional<std::string> refusal() const {
    try {
      convert_in_child(trial_.path(), {});
      return std::nullopt;
    } catch (const Error& error) {
      if (error.code() != Errc::corrupt) throw;
      return error.what();
    }
  }

  static constexpr int most_halvings = 64;

  DamageLog& damage_;
  TemporaryFolder trial_;
  TemporaryFolder kept_;
  int halvings_ = 0;
};

ConvertedTrace convert_or_salvage(const fs::path& directory, DamageLog& damage,
                                  const replay::ProgressCallback& progress) {
  try {
    return convert_in_child(directory, progress);
  } catch (const Error& error) {
    if (error.code() != Errc::corrupt) throw;
    DamageLog found;
    Salvage salvage{directory, found};
    for (const fs::path& file : data_files_in(directory)) salvage.add(file);
    if (data_files_in(salvage.folder()).empty()) {
      fail(Errc::corrupt,
           "no packet is readable, so its `metadata` may be damaged: ", error.what());
    }
    // Each file alone may be sound, as when only LTTng's index of them is damaged.
    damage.add(found.error().value_or(Error{
        Errc::corrupt,
        concat("cannot read the trace ", directory, " as it is, with its index: ", error.what())}));
    return convert_in_child(salvage.folder(), progress);
  }
}

}  // namespace

ConvertedTrace convert_what_is_readable(const fs::path& directory, DamageLog& damage,
                                        const replay::ProgressCallback& progress) {
  return explaining([&] { return convert_or_salvage(directory, damage, progress); },
                    "cannot read the trace ", directory);
}

}  // namespace perdure::detail
