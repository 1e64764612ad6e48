#include "replay/trace/metadata.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <string>
#include <string_view>

#include "replay/trace/damage.hpp"

namespace perdure::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_metadata_bytes = 16 * 1024 * 1024;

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

FieldType scan_type(Scanner& in) {
  using enum FieldType::Kind;
  if (in.accept("string")) return {string};

  FieldType type{in.accept("enum : ") ? enumeration : unsigned_integer};
  in.expect("integer { size = ");
  const auto bits = in.number<unsigned>();
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) in.refuse("no integer has this size");
  type.bytes = bits / 8;
  if (in.accept("; signed = true")) type.kind = signed_integer;
  if (in.accept("; base = 16")) type.kind = hex_integer;
  in.expect("; }");
  if (type.kind != enumeration) return type;

  in.expect(" {");
  while (in.accept(" \"")) {
    type.labels.push_back({in.name(), type.labels.size()});
    in.expect("\",");
  }
  in.expect(" }");
  return type;
}

EventDescription scan_event(Scanner& in, std::size_t least_id) {
  EventDescription event;
  event.name = in.after("name = \"").name();
  event.id = in.after("id = ").number<std::uint16_t>();
  if (event.id < least_id || event.id >= max_event_types) in.refuse("the id is out of order");
  in.after("struct {\n");
  while (in.accept("    ")) {
    FieldType type = scan_type(in);
    in.expect(" _");
    event.fields.push_back({in.name(), std::move(type)});
    in.expect(";\n");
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
  if (static_cast<std::size_t>(bytes) > max_metadata_bytes) {
    fail_at(Errc::limit_exceeded, file, max_metadata_bytes, "metadata may be 16 MiB at most");
  }
  std::string text(bytes, '\0');
  if (!in.seekg(0).read(text.data(), bytes)) fail_errno("cannot read the trace file ", file);
  return text;
}

[[noreturn]] void refuse_signature(const fs::path& file, std::string_view text) {
  if (text.empty()) fail_at(Errc::unrecognized, file, 0, "it is empty");
  if (metadata_signature.starts_with(text)) {
    fail_at(Errc::truncated, file, text.size(), "it ends early");
  }
  // CTF's metadata is text, or packets that have this magic number in either byte order.
  if (text.starts_with("/* CTF") || text.starts_with("\x57\x1D\xD1\x75") ||
      text.starts_with("\x75\xD1\x1D\x57")) {
    fail_at(Errc::unsupported, file, 0, "it is CTF from another tracer; only perdure's is read");
  }
  fail_at(Errc::unrecognized, file, 0, "it is not CTF metadata");
}

}  // namespace

TraceDescription read_metadata(const fs::path& file) {
  const std::string text = read_text(file);
  Scanner in{file, text};
  if (!in.accept(metadata_signature)) refuse_signature(file, text);
  const auto version = in.number<std::uint32_t>();
  if (version < oldest_trace_format_version || version > trace_format_version) {
    fail_at(Errc::unsupported, file, metadata_signature.size(), "its format is version ", version,
            ", and this perdure reads version ", trace_format_version, "; use a newer perdure");
  }
  TraceDescription trace = scan_trace(in);
  trace.format_version = version;

  // This checks all that the scanner passed over, such as the layout of packets.
  const std::string expected = metadata_text(trace);
  if (text != expected) {
    fail_at(Errc::corrupt, file, std::ranges::mismatch(text, expected).in1 - text.begin(),
            "the declaration is not one that perdure writes");
  }
  return trace;
}

}  // namespace perdure::detail
