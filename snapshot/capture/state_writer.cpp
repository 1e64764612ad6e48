#include "snapshot/capture/state_writer.hpp"

#include <coroutine/v1/coroutine.pb.h>
#include <perdure/v1/snapshot.pb.h>

#include <array>
#include <bit>
#include <unordered_map>

#include "schema/base/text.hpp"
#include "snapshot/arch/abi.hpp"
#include "snapshot/arch/memory.hpp"
#include "snapshot/format/state_limits.hpp"
#include "snapshot/format/version.hpp"
#include "snapshot/format/wire.hpp"

namespace perdure::detail {

namespace {

void store(Range range, v1::AddressRange& out) {
  out.set_begin(range.begin);
  out.set_end(range.end);
}

void store_description(const Description& description, v1::Snapshot& header) {
  header.set_name(description.name);
  header.set_owner_cookie(description.owner.cookie);
  header.set_generation(description.owner.generation);
  header.mutable_signature()->set_out_type(description.signature.out);
  header.mutable_signature()->set_in_type(description.signature.in);
  header.mutable_signature()->set_result_type(description.signature.result);
  header.mutable_signature()->set_identity(description.signature.identity);
  header.set_heap_limit(description.heap_limit);
  store(description.stack_mapping, *header.mutable_stack_mapping());
  store(description.stack, *header.mutable_stack());
  store(description.root, *header.mutable_root());
  header.set_errno_address(description.errno_address);
  for (const SavedExternal& external : description.externals) {
    v1::ExternalObject& object = *header.add_externals();
    object.set_id(external.id);
    object.set_type(external.type);
    object.set_data(external.data);
  }
}

/// Numbers allocation sites in a header, as they are first used.
class SiteNumbers {
 public:
  explicit SiteNumbers(v1::Snapshot& header) : header_(header) {}

  std::uint64_t of(Address site) {
    auto& [known, number] = recent_[site % recent_.size()];
    if (known != site) {
      const auto [entry, is_new] = numbers_.try_emplace(site, numbers_.size());
      if (is_new) header_.add_sites(site);
      known = site;
      number = entry->second;
    }
    return number;
  }

 private:
  v1::Snapshot& header_;
  std::unordered_map<Address, std::uint64_t> numbers_;
  /// Most blocks come from a few sites.
  std::array<std::pair<std::optional<Address>, std::uint64_t>, 64> recent_{};
};

/// Returns the saved blocks' table, stores their sites and extents, and counts them in `info`.
ByteBuffer store_blocks(const Image& image, const Plan& plan, v1::Snapshot& header,
                        SnapshotInfo& info) {
  ByteBuffer table;
  SiteNumbers sites{header};
  auto extent = image.extents.begin();
  Address stored_until = 0;
  Address previous = 0;
  for (BlockId id = 0; id < image.blocks.size(); ++id) {
    const Block& block = image.blocks[id];
    if (!plan.saved[id]) {
      ++info.blocks_left_out;
      info.bytes_left_out += block.size;
      continue;
    }
    ++info.blocks;
    info.block_bytes += block.size;
    if (block.address >= stored_until) {
      while (!extent->contains(block.address)) ++extent;
      store(*extent, *header.add_extents());
      stored_until = extent->end;
    }

    const BlockOrigin origin = image.origin_of(block);
    const std::uint64_t distance = block.address - std::exchange(previous, block.address);
    std::byte* const entry = table.room(4 * max_varint_bytes).data();
    std::byte* end = put_varint(entry, distance / block_unit_bytes);
    end = put_varint(end, origin.generation);
    end = put_varint(end, sites.of(origin.site));
    end = put_varint(end, static_cast<std::uint64_t>(std::countr_zero(origin.alignment)));
    table.extend(static_cast<std::size_t>(end - entry));
  }
  header.set_blocks_left_out(info.blocks_left_out);
  header.set_bytes_left_out(info.bytes_left_out);
  return table;
}

/// The fields of the State that come before its tables.
std::string encode_head(const Image& image, const Plan& plan, SnapshotInfo& info) {
  v1::Snapshot header;
  header.set_format_version(snapshot_format_version);
  header.set_frame_count(plan.frames.size());
  store_description(image, header);
  const ByteBuffer block_table = store_blocks(image, plan, header, info);

  const std::size_t bytes = header.ByteSizeLong() + block_table.bytes().size() +
                            plan.typing.type_info.size() + plan.safety.size() +
                            plan.typing.tables.size();
  if (bytes > max_tables_bytes) {
    fail(Errc::limit_exceeded, "its tables and external objects take ", bytes,
         " bytes, and the limit is ", max_tables_bytes);
  }

  coroutine::v1::State state;
  state.mutable_build()->set_id(info.build_id);
  state.mutable_build()->set_os("linux");
  state.mutable_build()->set_arch(architecture_name);
  std::string& encoded = *state.mutable_state();
  header.SerializeToString(&encoded);
  append_field(encoded, v1::Snapshot::kBlocksFieldNumber, text_of(block_table.bytes()));
  append_field(encoded, v1::Snapshot::kTypeInfoFieldNumber, plan.typing.type_info);
  append_field(encoded, v1::Snapshot::kSafetyFieldNumber, plan.safety);
  return state.SerializeAsString();
}

RegionView region(RegionType type, Range memory) {
  return {type.type, type.array_length, bytes_in(memory)};
}

}  // namespace

std::uint64_t estimate_state_bytes(const Image& image, const Plan& plan) {
  constexpr std::uint64_t bytes_beside_block = 16;
  std::uint64_t bytes = page_bytes + plan.typing.tables.size() + plan.typing.type_info.size() +
                        plan.safety.size() + (image.root.end - image.stack.begin);
  for (BlockId id = 0; id < image.blocks.size(); ++id) {
    if (plan.saved[id]) bytes += image.blocks[id].size + bytes_beside_block;
  }
  return bytes;
}

SnapshotInfo write_state(const Image& image, const Plan& plan, const ByteSink& sink) {
  SnapshotInfo info{.name = image.name,
                    .owner = image.owner,
                    .build_id = plan.build_id,
                    .stack_bytes = image.stack.size()};
  sink(bytes_of(encode_head(image, plan, info)));
  sink(bytes_of(plan.typing.tables));

  RegionWriter regions{sink};
  regions.write_root(region(plan.typing.root, image.root));
  for (std::size_t i = 0; i < plan.frames.size(); ++i) {
    regions.write(region(plan.typing.frames[i], plan.frames[i].memory));
  }
  for (BlockId id = 0; id < image.blocks.size(); ++id) {
    const Block& block = image.blocks[id];
    if (plan.saved[id]) regions.write(region(plan.typing.block(id, block), block.range()));
  }
  regions.flush();
  return info;
}

}  // namespace perdure::detail
