#include "snapshot/format/saved_state.hpp"

#include <coroutine/v1/coroutine.pb.h>
#include <perdure/v1/snapshot.pb.h>

#include "schema/text.hpp"
#include "snapshot/format/version.hpp"

namespace perdure::detail {

namespace {

constexpr Range user_addresses{page_bytes, Address{1} << 47};
/// The key of `State.build`, which every writer puts first.
constexpr std::byte first_field_key{0x0a};

void require(bool condition, const char* otherwise) {
  if (!condition) fail(Errc::corrupt, "it is damaged (", otherwise, ")");
}

Range load(const v1::AddressRange& range) { return {range.begin(), range.end()}; }

bool is_mapping(Range range) {
  return user_addresses.contains(range) && range.size() != 0 && range.begin % page_bytes == 0 &&
         range.end % page_bytes == 0;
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

std::optional<SavedBlock> SavedBlocks::next() {
  const auto region = regions_.next();
  require(region.has_value() != table_.empty(), "its regions and its block table differ in number");
  if (!region) return std::nullopt;

  previous_ += take_varint(table_) * block_unit_bytes;
  const std::uint64_t generation = take_varint(table_);
  const std::uint64_t site = take_varint(table_);
  const std::uint64_t alignment_log2 = take_varint(table_);
  require(site < sites_.size() && alignment_log2 < 64, "a block has an impossible origin");
  return SavedBlock{
      previous_, {generation, sites_[site], std::uint64_t{1} << alignment_log2}, *region};
}

SavedState::SavedState(ByteBuffer encoded)
    : encoded_(std::move(encoded)),
      tables_(std::make_unique<coroutine::v1::State>()),
      header_(std::make_unique<v1::Snapshot>()),
      block_regions_(encoded_.bytes()) {
  parse_tables();
  description_ = load_description(*header_);
  require(description_.owner.cookie != 0 && description_.owner.generation != 0, "it has no owner");
  info_ = {.name = description_.name,
           .owner = description_.owner,
           .build_id = tables_->build().id(),
           .stack_bytes = description_.stack.size(),
           .blocks_left_out = header_->blocks_left_out(),
           .bytes_left_out = header_->bytes_left_out()};
  read_stack();
  check_blocks();
}

SavedState::~SavedState() = default;

SavedBlocks SavedState::blocks() const {
  const auto& sites = header_->sites();
  return {block_regions_,
          bytes_of(header_->blocks()),
          {sites.data(), static_cast<std::size_t>(sites.size())}};
}

void SavedState::parse_tables() {
  if (!starts_like_bare_state(encoded())) {
    fail(Errc::unrecognized, "it is an LZ4 file, but not a perdure snapshot");
  }
  const StateParts parts = split_state(encoded());
  require(parts.tables.size() <= INT_MAX && tables_->ParseFromString(parts.tables),
          "its tables cannot be parsed");
  if (tables_->state().empty()) {
    fail(Errc::unsupported, "it is a state from the Go writer, which perdure cannot resume");
  }
  const std::unique_ptr<std::string> header{tables_->release_state()};
  require(header_->ParseFromString(*header) && header_->format_version() != 0,
          "its header cannot be parsed");
  if (header_->format_version() > snapshot_format_version) {
    fail(Errc::unsupported, "it has format version ", header_->format_version(),
         ", and this release reads up to version ", snapshot_format_version,
         "; use a newer perdure");
  }
  require(parts.root.has_value(), "it has no root");
  root_ = *parts.root;
}

void SavedState::read_stack() {
  const Description& saved = description_;
  require(is_mapping(saved.stack_mapping) && saved.stack_mapping.contains(saved.stack) &&
              saved.stack_mapping.contains(saved.root) && saved.stack.end == saved.root.begin,
          "its stack is not where a stack can be");
  require(root_.data.size() == saved.root.size(), "its root has the wrong size");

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
