#include "replay/trace/metadata.hpp"

#include <byteswap.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>

#include "replay/trace/damage.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

/// Picks the values out of the text, and passes over what every trace has alike.
class Scanner {
 public:
  Scanner(const fs::path& file, std::string_view text) : file_(file), text_(text), rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  bool accept(std::string_view literal) {
    if (!rest_.starts_with(literal)) return false;
    rest_.remove_prefix(literal.size());
    return true;
  }

  void expect(std::string_view literal) {
    if (!accept(literal)) refuse("the declaration is malformed");
  }

  Scanner& after(std::string_view literal) {
    const std::size_t at = rest_.find(literal);
    if (at == std::string_view::npos) refuse("a declaration is missing or incomplete");
    rest_.remove_prefix(at + literal.size());
    return *this;
  }

  template <class Integer>
  Integer number() {
    return number_in<Integer>(rest_, 10);
  }

  std::uint8_t hex_byte() { return number_in<std::uint8_t>(rest_.substr(0, 2), 16); }

  std::string name() {
    const std::string_view word =
        rest_.substr(0, rest_.find_first_not_of(
                            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:"));
    if (word.empty()) refuse("a name is missing");
    rest_.remove_prefix(word.size());
    return std::string{word};
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    const bool whole = text_.ends_with("\n};\n");
    fail_at(whole ? Errc::corrupt : Errc::truncated, file_, text_.size() - rest_.size(), cause);
  }

 private:
  template <class Integer>
  Integer number_in(std::string_view digits, int base) {
    Integer value = 0;
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    if (error != std::errc{}) refuse("a number is missing or too large");
    rest_.remove_prefix(end - digits.data());
    return value;
  }

  const fs::path& file_;
  std::string_view text_;
  std::string_view rest_;
};

FieldType scan_integer(Scanner& in) {
  using enum FieldType::Kind;
  FieldType type{unsigned_integer};
  in.expect("integer { size = ");
  const auto bits = in.number<unsigned>();
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) in.refuse("no integer has this size");
  type.bytes = bits / 8;
  if (in.accept("; signed = true")) type.kind = signed_integer;
  if (in.accept("; base = 16")) type.kind = hex_integer;
  in.expect("; }");
  return type;
}

FieldType scan_enumeration(Scanner& in) {
  using enum FieldType::Kind;
  FieldType type = scan_integer(in);
  type.kind = type.is_signed() ? signed_enumeration : enumeration;
  in.expect(" {");
  while (in.accept(" \"")) {
    EnumLabel label{in.name(), type.labels.size()};
    in.expect("\"");
    if (in.accept(" = ")) {
      label.value = type.is_signed() ? in.number<std::int64_t>() : in.number<std::uint64_t>();
    }
    in.expect(",");
    type.labels.push_back(std::move(label));
  }
  in.expect(" }");
  return type;
}

/// Takes the lengths after a name, such as `[2][3];`.
FieldType scan_lengths(Scanner& in, FieldType element, std::size_t depth) {
  if (in.accept(";")) return element;
  if (depth >= max_type_depth) in.refuse("the type is nested too deeply");
  in.expect("[");
  const auto length = in.number<std::uint32_t>();
  if (length == 0) in.refuse("an array has no elements");
  in.expect("]");
  return FieldType::array_of(scan_lengths(in, std::move(element), depth + 1), length);
}

FieldDescription scan_member(Scanner& in, std::size_t depth);

FieldType scan_type(Scanner& in, std::size_t depth) {
  using enum FieldType::Kind;
  if (depth > max_type_depth) in.refuse("the type is nested too deeply");
  if (in.accept("string")) return {string};
  if (in.accept("enum : ")) return scan_enumeration(in);
  if (in.accept("floating_point { exp_dig = ")) {
    const std::uint8_t bytes = in.accept("8;") ? 4 : 8;
    in.after("}");
    return {floating_point, bytes};
  }
  if (in.accept("struct { u32 length; ")) {
    FieldType element = scan_type(in, depth + 1);
    in.expect(" items[length]");
    element = scan_lengths(in, std::move(element), depth + 1);
    in.expect(" }");
    return FieldType::sequence_of(std::move(element));
  }
  if (!in.accept("struct {")) return scan_integer(in);
  std::vector<FieldDescription> members;
  do {
    in.expect(" ");
    members.push_back(scan_member(in, depth + 1));
  } while (!in.accept(" }"));
  return FieldType::struct_of(std::move(members));
}

FieldDescription scan_member(Scanner& in, std::size_t depth) {
  FieldType type = scan_type(in, depth);
  in.expect(" _");
  return {in.name(), scan_lengths(in, std::move(type), depth)};
}

EventDescription scan_event(Scanner& in, std::size_t least_id) {
  EventDescription event;
  event.name = in.after("name = \"").name();
  event.id = in.after("id = ").number<std::uint16_t>();
  if (event.id < least_id || event.id >= max_event_types) in.refuse("the id is out of order");
  in.after("struct {\n");
  while (in.accept("    ")) {
    event.fields.push_back(scan_member(in, 0));
    in.expect("\n");
  }
  in.expect("  };\n};\n");
  return event;
}

TraceDescription scan_trace(Scanner& in) {
  TraceDescription trace;
  in.after("uuid = \"");
  for (std::uint8_t& byte : trace.id) {
    in.accept("-");
    byte = in.hex_byte();
  }
  trace.clock.cycles_per_second = in.after("freq = ").number<std::uint64_t>();
  if (trace.clock.cycles_per_second == 0) in.refuse("the clock's frequency is 0");
  trace.clock.offset_seconds = in.after("offset_s = ").number<std::uint64_t>();
  trace.clock.offset_cycles = in.after("offset = ").number<std::uint64_t>();
  in.after("\nstream {").after("\n};\n");
  while (!in.at_end()) {
    trace.events.push_back(scan_event(in, trace.events.empty() ? 0 : trace.events.back().id + 1));
  }
  return trace;
}

std::string read_text(const fs::path& file) {
  std::ifstream in{file, std::ios::binary | std::ios::ate};
  const std::streamoff bytes = in.tellg();
  if (!in) fail_errno("cannot open the trace file ", file);
  if (static_cast<std::size_t>(bytes) > max_metadata_text_bytes) {
    fail_at(Errc::limit_exceeded, file, max_metadata_text_bytes, "metadata may be 16 MiB at most");
  }
  std::string text(bytes, '\0');
  if (!in.seekg(0).read(text.data(), bytes)) fail_errno("cannot read the trace file ", file);
  return text;
}

/// libbabeltrace2 2.0.4 does not come back from a packet of metadata that is cut short.
void require_whole_packets(const fs::path& file, std::string_view text, bool big_endian) {
  constexpr std::size_t header_bytes = 37;
  const auto bytes_at = [&](std::size_t offset) -> std::size_t {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &text[offset], sizeof bits);
    return (big_endian ? bswap_32(bits) : bits) / 8;
  };
  for (std::size_t at = 0; at < text.size(); at += bytes_at(at + 28)) {
    if (text.size() - at < header_bytes || text.size() - at < bytes_at(at + 24)) {
      fail_at(Errc::truncated, file, at, "it ends in a packet");
    }
    if (bytes_at(at + 24) < header_bytes || bytes_at(at + 28) < bytes_at(at + 24)) {
      fail_at(Errc::corrupt, file, at, "the packet's sizes are impossible");
    }
  }
}

void require_ctf(const fs::path& file, std::string_view text) {
  if (text.empty()) fail_at(Errc::unrecognized, file, 0, "it is empty");
  if (metadata_signature.starts_with(text)) {
    fail_at(Errc::truncated, file, text.size(), "it ends early");
  }
  // CTF's metadata is text, or packets that have this magic number in either byte order.
  const bool big_endian = text.starts_with("\x75\xD1\x1D\x57");
  if (big_endian || text.starts_with("\x57\x1D\xD1\x75")) {
    require_whole_packets(file, text, big_endian);
  } else if (!text.starts_with("/* CTF")) {
    fail_at(Errc::unrecognized, file, 0, "it is not CTF metadata");
  }
}

/// Rewrites the declaration of the other byte order as this machine's, and says if it was there.
bool take_big_endian(std::string& text) {
  constexpr std::string_view big = "\n  byte_order = be;";
  const std::size_t at = text.find(big);
  if (at != std::string::npos) text.replace(at, big.size(), "\n  byte_order = le;");
  return at != std::string::npos;
}

}  // namespace

std::optional<Metadata> read_metadata(const fs::path& file) {
  std::string text = read_text(file);
  require_ctf(file, text);
  const bool big_endian = take_big_endian(text);
  Scanner in{file, text};
  if (!in.accept(metadata_signature)) return std::nullopt;
  const auto version = in.number<std::uint32_t>();
  if (version != trace_format_version) {
    fail_at(Errc::unsupported, file, metadata_signature.size(), "its format is version ", version,
            ", and this perdure reads version ", trace_format_version,
            version > trace_format_version ? "; use a newer perdure" : "");
  }
  TraceDescription trace = scan_trace(in);

  // This checks all that the scanner passed over, such as the layout of packets.
  const std::string expected = metadata_text(trace);
  if (text != expected) {
    fail_at(Errc::corrupt, file, std::ranges::mismatch(text, expected).in1 - text.begin(),
            "the declaration is not one that perdure writes");
  }
  return Metadata{std::move(trace), big_endian};
}

}  // namespace perdure::detail
