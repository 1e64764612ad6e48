#pragma once

// A digest that two builds can compare, although a type may have gained or lost members between
// them, and either may have been unable to read some of the value.

#include <perdure/detail/arguments.hpp>

#include <boost/container/static_vector.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace perdure::detail {

class Program;

/// Three bytes for the value's kind, and then its parts. A part has six bytes that say what was
/// hashed, and six of the hash. A number or a text has only its hash after its kind. Journals hold
/// these, so the way that they are made is a format.
class Digest {
 public:
  static constexpr std::size_t kind_bytes = 3;
  static constexpr std::size_t hash_bytes = 6;
  static constexpr std::size_t part_bytes = 2 * hash_bytes;
  static constexpr std::size_t max_parts = 48;

  explicit Digest(std::uint64_t kind);
  /// Throws `Errc::corrupt`.
  static Digest from_base64(std::string_view text);

  void add_hash(std::uint64_t hash) { add_low_bytes(hash, hash_bytes); }
  void add_part(std::uint64_t key, std::uint64_t hash);
  /// A part with two short hashes, of which one must agree.
  void add_either(std::uint64_t key, std::uint64_t first, std::uint64_t second);

  [[nodiscard]] std::string base64() const;
  [[nodiscard]] std::string_view kind() const;
  /// Whether both have a part with one key, and its hashes differ.
  [[nodiscard]] bool contradicts(const Digest& other) const;

 private:
  void add_low_bytes(std::uint64_t word, std::size_t count);
  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

  boost::container::static_vector<char, kind_bytes + max_parts * part_bytes> bytes_;
};

/// Is given one value, piece by piece, and makes its digest.
///
/// A value that holds others has two parts for the whole of it: one that this build can compare,
/// and one for any build in which the value has the same members. For the builds in which it has
/// not, it has a part for each *column*, which is all that lies at one path of labels, such as the
/// price of every item.
class DigestWriter {
 public:
  enum class Columns : bool { no, yes };
  DigestWriter(const Program& program, Columns columns)
      : program_(program), has_columns_(columns == Columns::yes) {}

  /// Names the next value. Several labels add up.
  void label(std::uint64_t hash);
  void label(std::string_view text);

  /// Says how the debug info has a type. One build has several types of one label, and may be run
  /// with or without its debug info.
  void note_type(std::uint64_t hash) { types_ |= hash; }

  void nothing();
  void boolean(bool value);
  void integer(std::uint64_t bits, bool is_signed);
  void real(double value, std::size_t size);
  void text(std::string_view value);
  /// Between two builds, it is the same if it has kept either its number or its name.
  void enumerator(std::uint64_t bits, std::string_view name, std::uint64_t enumeration);
  /// Stands for a value that could not be read.
  void unread();
  /// Stands for the rest of a group, which is too long to read.
  void cut();

  void open(Group group, std::uint64_t size);
  /// Opens a sequence whose order may be that of a hash table.
  void open_in_any_order(std::uint64_t size);
  void close();

  /// Begins anew.
  [[nodiscard]] Digest finish();

 private:
  enum class Piece : std::uint8_t;

  /// Where a value lies among the elements of the groups around it.
  struct Place {
    /// Of its index in each sequence.
    std::uint64_t hash = 1;
    bool is_in_set = false;
    /// Each of those indices is small.
    bool is_early = true;
  };

  struct Level {
    std::uint64_t path = 0;
    std::uint64_t hash = 0;
    std::uint64_t count = 0;
    Group group = Group::record;
    Place place;
  };

  struct Sums {
    std::uint64_t places = 0;
    std::uint64_t values = 0;
    std::uint64_t names = 0;
  };

  struct Column {
    Sums all;
    /// A build with other members cuts a sequence elsewhere, but both have read these.
    Sums early;
    std::size_t depth = 0;
    std::uint64_t enumeration = 0;
    bool is_in_set = false;
  };

  [[nodiscard]] Place next_place() const;
  std::uint64_t take_path(Piece piece);
  void add_leaf(Piece piece, std::uint64_t value);
  Column& add_to_column(std::uint64_t path, std::uint64_t hash, std::uint64_t name = 0);
  void add_to_level(std::uint64_t hash);
  void add_columns(Digest& digest) const;

  const Program& program_;
  bool has_columns_;
  std::uint64_t label_ = 0;
  std::uint64_t kind_ = 0;
  std::uint64_t whole_ = 0;
  /// Where the value could not be read.
  std::uint64_t gaps_ = 0;
  std::uint64_t types_ = 0;
  bool is_group_ = false;
  bool is_cut_ = false;
  bool ignores_order_ = false;
  std::vector<Level> levels_;
  std::unordered_map<std::uint64_t, Column> columns_;
};

}  // namespace perdure::detail
