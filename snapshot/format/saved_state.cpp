#include "snapshot/format/saved_state.hpp"

#include <coroutine/v1/coroutine.pb.h>
#include <perdure/v1/snapshot.pb.h>

#include "schema/base/text.hpp"
#include "snapshot/format/state_limits.hpp"

namespace perdure::detail {

namespace {

/// A snapshot's mappings begin and end on multiples of this, whatever processor reads it.
constexpr std::uint64_t mapping_unit_bytes = 4096;
constexpr Range user_addresses{mapping_unit_bytes, Address{1} << 47};
/// The key of `State.build`, which every writer puts first.
constexpr std::byte first_field_key{0x0a};

void require(bool condition, const char* otherwise) {
  if (!condition) fail_for_damage(otherwise);
}

constexpr std::uint64_t message_tag(int number) {
  return wire_tag(static_cast<std::uint32_t>(number), WireType::delimited);
}

bool parse(google::protobuf::MessageLite& message, std::string_view encoded) try {
  return encoded.size() <= INT_MAX &&
         message.ParseFromArray(encoded.data(), static_cast<int>(encoded.size()));
} catch (const std::bad_alloc&) {
  fail(Errc::limit_exceeded, "its tables do not fit in memory");
}

Range load(const v1::AddressRange& range) { return {range.begin(), range.end()}; }

bool is_mapping(Range range) {
  return user_addresses.contains(range) && range.size() != 0 &&
         range.begin % mapping_unit_bytes == 0 && range.end % mapping_unit_bytes == 0;
}

Description load_description(const v1::Snapshot& header) {
  const v1::CoroutineSignature& signature = header.signature();
  Description description;
  description.name = header.name();
  description.owner = {header.owner_cookie(), header.generation()};
  description.signature = {signature.out_type(), signature.in_type(), signature.result_type(),
                           signature.identity()};
  description.heap_limit = header.heap_limit();
  description.stack_mapping = load(header.stack_mapping());
  description.stack = load(header.stack());
  description.root = load(header.root());
  for (const v1::AddressRange& extent : header.extents()) {
    description.extents.push_back(load(extent));
  }
  description.errno_address = header.errno_address();
  for (const v1::ExternalObject& object : header.externals()) {
    description.externals.push_back({object.id(), object.type(), object.data()});
  }
  return description;
}

}  // namespace

void fail_for_damage(const char* how) { fail(Errc::corrupt, "it is damaged (", how, ")"); }

void require_known_version(std::uint64_t version) {
  if (version > snapshot_format_version) {
    fail(Errc::unsupported, "it has format version ", version,
         ", and this release reads up to version ", snapshot_format_version,
         "; use a newer perdure");
  }
}

struct SavedState::WithTypes {
  coroutine::v1::State tables;
  v1::Snapshot header;
};

SavedState::SavedState(ByteBuffer encoded)
    : encoded_(std::move(encoded)), block_regions_(encoded_.bytes()) {
  if (!starts_like_bare_state(encoded_.bytes())) {
    fail(Errc::unrecognized, "it is an LZ4 file, but not a perdure snapshot");
  }
  read_head(Search::everywhere);
  read_stack();
  check_blocks();
}

SavedState::SavedState(ByteBuffer encoded, const SnapshotInfo& written)
    : encoded_(std::move(encoded)), block_regions_(encoded_.bytes()) {
  read_head(Search::until_root);
  read_stack();
  info_ = written;
}

SavedState::~SavedState() = default;

SavedBlocks SavedState::blocks() const {
  const auto& sites = header_->sites();
  return {block_regions_, block_table_, {sites.data(), static_cast<std::size_t>(sites.size())}};
}

const v1::Safety& SavedState::safety() const { return header_->safety(); }

const coroutine::v1::State& SavedState::tables() const { return with_types().tables; }

const v1::Snapshot& SavedState::header() const { return with_types().header; }

const SavedState::WithTypes& SavedState::with_types() const {
  const std::lock_guard lock{parsing_};
  if (with_types_ == nullptr) {
    auto parsed = std::make_unique<WithTypes>();
    const std::string tables = split_state(encoded()).tables;
    limit_table_entries(bytes_of(tables));
    require(parse(parsed->tables, tables), "its tables cannot be parsed");
    const std::unique_ptr<std::string> header{parsed->tables.release_state()};
    limit_header_entries(bytes_of(*header));
    require(parse(parsed->header, *header), "its header cannot be parsed");
    with_types_ = std::move(parsed);
  }
  return *with_types_;
}

void SavedState::read_head(Search search) {
  using coroutine::v1::State;
  std::string builds;
  Bytes header;
  std::optional<RegionView> root;
  for (Bytes rest = encoded(); !rest.empty() && (!root || search == Search::everywhere);) {
    const WireField field = take_field(rest);
    if (field.tag == message_tag(State::kBuildFieldNumber)) builds += text_of(field.content);
    if (field.tag == message_tag(State::kStateFieldNumber)) header = field.content;
    if (field.tag == state_root_tag) root = parse_region(field.content);
  }
  coroutine::v1::Build build;
  require(parse(build, builds), "its build cannot be parsed");
  if (header.empty()) {
    fail(Errc::unsupported, "it is a state from the Go writer, which perdure cannot resume");
  }
  read_header(header);
  require(root.has_value(), "it has no root");
  root_ = *root;

  description_ = load_description(*header_);
  require(description_.owner.cookie != 0 && description_.owner.generation != 0, "it has no owner");
  info_ = {.name = description_.name,
           .owner = description_.owner,
           .build_id = build.id(),
           .stack_bytes = description_.stack.size(),
           .blocks_left_out = header_->blocks_left_out(),
           .bytes_left_out = header_->bytes_left_out()};
}

void SavedState::read_header(Bytes header) {
  std::string small_fields;
  while (!header.empty()) {
    const std::byte* start = header.data();
    const WireField field = take_field(header);
    if (field.tag == message_tag(v1::Snapshot::kBlocksFieldNumber)) {
      block_table_ = field.content;
    } else if (field.tag != message_tag(v1::Snapshot::kTypeInfoFieldNumber)) {
      small_fields += text_of({start, header.data()});
    }
  }
  limit_header_entries(bytes_of(small_fields));
  header_ = std::make_unique<v1::Snapshot>();
  require(parse(*header_, small_fields) && header_->format_version() != 0,
          "its header cannot be parsed");
  require_known_version(header_->format_version());
}

void SavedState::read_stack() {
  const Description& saved = description_;
  require(is_mapping(saved.stack_mapping) && saved.stack_mapping.contains(saved.stack) &&
              saved.stack_mapping.contains(saved.root) && saved.stack.end == saved.root.begin,
          "its stack is not where a stack can be");
  require(root_.data.size() == saved.root.size(), "its root has the wrong size");

  // Each frame holds a return address. Empty ones would take far more memory than their encoding.
  require(header_->frame_count() <= encoded().size() / sizeof(Address), "it has too many frames");
  std::uint64_t bytes = 0;
  while (frames_.size() < header_->frame_count()) {
    const auto frame = block_regions_.next();
    require(frame.has_value(), "a frame is missing");
    frames_.push_back(*frame);
    bytes += frame->data.size();
  }
  require(bytes == saved.stack.size(), "its frames do not fill its stack");
}

void SavedState::check_blocks() {
  Address free_from = 0;
  for (const Range extent : description_.extents) {
    require(is_mapping(extent) && extent.begin >= free_from, "its heap is not where a heap can be");
    free_from = extent.end;
  }

  auto extent = description_.extents.begin();
  free_from = 0;
  for (SavedBlocks saved = blocks(); const auto block = saved.next();) {
    while (extent != description_.extents.end() && extent->end <= block->address) ++extent;
    require(block->address >= free_from && extent != description_.extents.end() &&
                extent->contains(block->range()),
            "a block lies outside its heap, or on another");
    free_from = block->range().end + 1;
    ++info_.blocks;
    info_.block_bytes += block->region.data.size();
  }
}

bool starts_like_bare_state(Bytes start) {
  // A Build is shorter than 16 KiB, so its length takes one byte or two.
  if (start.size() < 4 || start[0] != first_field_key) return false;
  const bool is_long = std::to_integer<unsigned>(start[1]) >= 0x80;
  if (is_long && std::to_integer<unsigned>(start[2]) >= 0x80) return false;
  start = start.subspan(1);
  const std::uint64_t length = take_varint(start);
  coroutine::v1::Build build;
  return length <= start.size() && build.ParseFromArray(start.data(), static_cast<int>(length)) &&
         !build.os().empty();
}

}  // namespace perdure::detail
