// Facilities of random types, written byte by byte in either byte order, and read three ways.

#include <perdure/trace_reader.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "schema/base/text.hpp"
#include "schema/trace_types.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/trace/reading.hpp"

namespace perdure::test {
namespace {

using namespace detail;

/// A number or string in an event, at a path such as `.f0[2].f1`.
struct Leaf {
  std::string path;
  /// A string, or the bits of a number in hex. A real is widened to a double.
  std::string value;

  friend bool operator==(const Leaf&, const Leaf&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Leaf& leaf) {
    return out << leaf.path << '=' << leaf.value;
  }
};

class TraceGenerator {
 public:
  explicit TraceGenerator(unsigned seed)
      : random_(seed), big_endian_(seed % 2 == 1), empty_strings_(seed % 3 == 0) {}

  [[nodiscard]] bool has_empty_strings() const { return empty_strings_; }

  /// Returns the leaves of each event, in time order.
  std::vector<std::vector<Leaf>> write(const std::filesystem::path& folder) {
    TraceDescription trace{{7}, {1'000'000'000, 0, 0}, {}};
    trace.events.push_back(
        {0, "perdure:clock_sample", {{"unix_ns", {FieldType::Kind::unsigned_integer, 8}}}});
    for (std::uint16_t id = 1; id <= 6; ++id) {
      trace.events.push_back({id, concat("made:e", id), members(0, 0)});
    }
    std::string metadata = metadata_text(trace);
    if (big_endian_) metadata.replace(metadata.find("= le;"), 5, "= be;");
    write_file(folder / "metadata", metadata);

    std::vector<std::vector<Leaf>> events{{{".unix_ns", concat(Hex{1})}}};
    write_file(folder / "control", packet(0, 0, 1, 1, stamp(0, 1) + number(1, 8)));
    std::array<std::string, 2> files;
    for (std::uint64_t turn = 0, cycles = 2; turn < 4; ++turn) {
      const std::uint64_t begin = cycles;
      std::string content;
      while (cycles < begin + 10) {
        const EventDescription& type = trace.events[1 + below(6)];
        content += stamp(type.id, cycles++);
        content += value(FieldType::struct_of(type.fields), "", events.emplace_back());
      }
      files[turn % 2] += packet(2 + turn % 2, turn / 2, begin, cycles - 1, content);
    }
    write_file(folder / "a", files[0]);
    write_file(folder / "b", files[1]);
    return events;
  }

 private:
  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  std::vector<FieldDescription> members(std::size_t least, int depth) {
    std::vector<FieldDescription> fields(least + below(depth == 0 ? 6 : 3));
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i] = {concat('f', i), type(depth)};
    return fields;
  }

  FieldType type(int depth) {
    using enum FieldType::Kind;
    const auto kind = static_cast<FieldType::Kind>(below(depth < 4 ? 10 : 7));
    if (kind == array) return FieldType::array_of(type(depth + 1), 1 + below(3));
    if (kind == sequence) return FieldType::sequence_of(type(depth + 1));
    if (kind == structure) return FieldType::struct_of(members(1, depth + 1));
    if (kind == string) return {string};
    FieldType made{kind, static_cast<std::uint8_t>(1 << below(4))};
    if (kind == floating_point) made.bytes = 4 << below(2);
    if (made.is_enumeration()) {
      made.labels = {{"zero", 0}, {"other", made.is_signed() ? ~std::uint64_t{0} : 1 + below(2)}};
    }
    return made;
  }

  [[nodiscard]] std::string number(std::uint64_t bits, std::size_t bytes) const {
    std::string out{reinterpret_cast<const char*>(&bits), bytes};
    if (big_endian_) std::ranges::reverse(out);
    return out;
  }

  std::string scalar(const FieldType& type, std::string& expected) {
    if (type.kind == FieldType::Kind::string) {
      while (below(6) != 0 || (expected.empty() && !empty_strings_))
        expected += "ab \"\\'?\n=,}"[below(11)];
      return expected + '\0';
    }
    if (type.kind == FieldType::Kind::floating_point) {
      const double real = std::ldexp(static_cast<std::int32_t>(random_()) / 3.0, -20);
      const auto single = static_cast<float>(real);
      expected = concat(Hex{std::bit_cast<std::uint64_t>(type.bytes == 4 ? single : real)});
      return type.bytes == 4 ? number(std::bit_cast<std::uint32_t>(single), 4)
                             : number(std::bit_cast<std::uint64_t>(real), 8);
    }
    const std::uint64_t bits = type.is_enumeration() ? below(4) - 1 : random_();
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * type.bytes);
    const bool is_negative = type.is_signed() && (bits & mask) > mask / 2;
    expected = concat(Hex{is_negative ? bits | ~mask : bits & mask});
    return number(bits, type.bytes);
  }

  std::string value(const FieldType& type, const std::string& path, std::vector<Leaf>& leaves) {
    std::string out;
    if (type.kind == FieldType::Kind::structure) {
      for (const auto& member : type.members) {
        out += value(member.type, path + '.' + member.name, leaves);
      }
    } else if (type.members.empty()) {
      leaves.push_back({path, {}});
      out = scalar(type, leaves.back().value);
    } else {
      const std::uint64_t length = type.length != 0 ? type.length : below(4);
      if (type.length == 0) out = number(length, 4);
      for (std::uint64_t i = 0; i < length; ++i) {
        out += value(type.element(), concat(path, '[', i, ']'), leaves);
      }
    }
    return out;
  }

  [[nodiscard]] std::string stamp(std::uint16_t id, std::uint64_t cycles) const {
    return number(id, 2) + number(cycles, 8) + number(3, 2);
  }

  [[nodiscard]] std::string packet(std::uint64_t tracefile, std::uint64_t sequence,
                                   std::uint64_t begin, std::uint64_t end,
                                   const std::string& events) const {
    const std::uint64_t bytes = sizeof(PacketHeader) + events.size();
    const std::uint64_t padded = (bytes + 7) / 8 * 8;
    std::string out = number(PacketHeader::ctf_magic, 4) + '\7' + std::string(19, '\0');
    for (const std::uint64_t field :
         {tracefile, begin, end, 8 * bytes, 8 * padded, sequence, 0UL, 99UL}) {
      out += number(field, 8);
    }
    return out + events + std::string(padded - bytes, '\0');
  }

  std::mt19937_64 random_;
  bool big_endian_;
  bool empty_strings_;
};

std::string leaf_value(const replay::Value& value) {
  if (value.type().kind == replay::Type::Kind::string) return std::string{value.as_string()};
  return concat(Hex{value.type().is_integral() ? value.as_uint()
                                               : std::bit_cast<std::uint64_t>(value.as_double())});
}

void collect_leaves(const replay::Value& value, const std::string& path,
                    std::vector<Leaf>& leaves) {
  if (value.type().kind <= replay::Type::Kind::string) leaves.push_back({path, leaf_value(value)});
  std::size_t index = 0;
  for (const replay::Value& part : value.parts()) {
    const std::string& name = part.type().name;
    // To libbabeltrace2, a sequence is a structure of these two, and the CPU is a context.
    if (name == "length" || name == "context") continue;
    collect_leaves(part,
                   name == "items" ? path
                   : name.empty()  ? concat(path, '[', index++, ']')
                                   : concat(path, '.', name),
                   leaves);
  }
}

std::vector<std::vector<Leaf>> leaves_of_events(const std::filesystem::path& folder) {
  std::vector<std::vector<Leaf>> events;
  const replay::TraceSet traces{folder};
  for (replay::Reader reader{traces}; const replay::Event* event = reader.next();) {
    collect_leaves(event->fields(), "", events.emplace_back());
  }
  return events;
}

TEST_CASE("generated facilities read back exactly, and as babeltrace2 reads them", "[trace]") {
  const unsigned seed = GENERATE(range(0U, 18U));
  CAPTURE(seed);
  const TempDir folder;
  TraceGenerator generator{seed};
  const auto written = generator.write(folder.path());
  REQUIRE(leaves_of_events(folder.path()) == written);
  // For an empty string, the command babeltrace2 2.0.4 prints an earlier event's.
  if (!generator.has_empty_strings()) {
    CHECK(lines_from_perdure(folder.path()) == lines_from_babeltrace(folder.path()));
  }

  const replay::TraceSet traces{folder.path()};
  replay::Reader reader{traces};
  for (const std::vector<Leaf>& leaves : written) {
    const replay::Event& event = *reader.next();
    for (const auto& [path, value] : leaves) {
      REQUIRE(Leaf{path, leaf_value(event[event.type().field(path.substr(1))])} ==
              Leaf{path, value});
    }
  }

  // Under another tracer's name, the same bytes go through libbabeltrace2.
  std::string metadata = read_file(folder / "metadata");
  write_file(folder / "metadata", metadata.replace(metadata.find("perdure"), 7, "another"));
  CHECK(replay::TraceSet{folder.path()}.traces()[0]->producer == "another");
  CHECK(leaves_of_events(folder.path()) == written);
}

TEST_CASE("random damage to nested events is reported or harmless, and never a crash", "[trace]") {
  std::mt19937 random{4};
  int reported = 0;
  for (unsigned seed = 0; seed < 4; ++seed) {
    const TempDir folder;
    const auto written = TraceGenerator{seed}.write(folder.path());
    const std::string sound = read_file(folder / "a");
    for (int round = 0; round < 50; ++round) {
      std::string damaged = sound;
      damaged[random() % damaged.size()] = static_cast<char>(random());
      write_file(folder / "a", damaged);
      const replay::TraceSet traces{folder.path()};
      replay::Reader reader{traces, {.defer_damage = true}};
      std::size_t events = 0;
      for (; const replay::Event* event = reader.next(); ++events) {
        REQUIRE(event->fields().text().starts_with('{'));
      }
      CAPTURE(seed, round);
      REQUIRE(events >= written.size() - 20);  // Those of the other two files.
      reported += reader.damage().has_value() ? 1 : 0;
    }
  }
  CHECK(reported > 50);
}

}  // namespace
}  // namespace perdure::test
