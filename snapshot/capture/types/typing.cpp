#include "snapshot/capture/types/typing.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <limits>

#include "snapshot/capture/types/table_writer.hpp"
#include "snapshot/capture/types/walk.hpp"
#include "snapshot/program/code/liveness.hpp"

namespace perdure::detail {
namespace {

void warn_once_of_missing_debug_info() {
  static constinit std::atomic_flag has_warned;
  if (has_warned.test_and_set()) return;
  std::fputs(
      "perdure: this program has no debug info, so what it saves is untyped and is checked less "
      "closely; do not strip it or remove its .dwo files, or set PERDURE_DEBUG_DIR to where its "
      "debug file is\n",
      stderr);
}

// Only a finished object is destroyed by an exception, but an aggregate may be built in parts.
bool is_known_to_be_constructed(Liveness& liveness, const Local& local, const Frame& frame) {
  const Type& type = *local.type;
  return local.place == Local::Place::memory && type.form != Form::structure &&
         type.form != Form::array && type.form != Form::closure &&
         liveness.is_used_by_cleanup(frame, local.memory());
}

// Clang may place a change that has no code, such as a `pop_back`, just after the call that follows
// it. What changes at the return address is therefore not known during the call.
void forget_what_changes(Local& local, const debug::Location& next, const Frame& frame,
                         Memory& memory, HazardObserver& observer) {
  Local later;
  later.type = local.type;
  next.locate(later, frame, memory);
  if (local.place != Local::Place::computed || later.place != Local::Place::computed) return;
  const bool is_vector = local.type->form == Form::vector;
  // A vector's end, or a lock's flag.
  const std::uint64_t offset = local.type->anchor + sizeof(Address);
  const Range word{offset, offset + sizeof(Address)};
  const auto lacks_word = [&](const Local& state) {
    return std::ranges::any_of(state.missing, [&](Range gap) { return gap.contains(offset); });
  };
  if (lacks_word(local) || lacks_word(later)) return;
  const std::uint64_t now = load_word(address_of(&local.bytes[offset]));
  const std::uint64_t then = load_word(address_of(&later.bytes[offset]));
  if (is_vector ? then >= now : then == now) return;
  if (is_vector) observer.elements_removed({then, now});
  std::fill_n(&local.bytes[offset], word.size(), std::byte{0});
  std::erase_if(local.missing, [&](Range gap) { return word.contains(gap); });
  local.missing.insert(std::ranges::lower_bound(local.missing, offset, {}, &Range::begin), word);
}

Local read_local(Program& program, const debug::VariablePlan& plan, const Frame& frame,
                 Memory& memory, HazardObserver& observer) {
  Local local;
  local.name = plan.name;
  local.type = plan.type;
  local.is_parameter = plan.is_parameter;
  local.may_be_uninitialized = plan.may_be_uninitialized;
  plan.location.locate(local, frame, memory);
  forget_what_changes(local, plan.next_location, frame, memory, observer);
  if (!value_of(memory, local)) {
    local.place = Local::Place::optimized_out;
    local.address = 0;
  }
  if (local.may_be_uninitialized && is_known_to_be_constructed(program.liveness(), local, frame)) {
    local.may_be_uninitialized = false;
  }
  return local;
}

Activations read_frame(Program& program, const Frame& frame, Memory& memory,
                       HazardObserver& observer) {
  Activations activations;
  for (const debug::ActivationPlan& plan : program.debug_info().call_plan(frame.registers.pc)) {
    Activation& activation = activations.emplace_back();
    activation.place = plan.place();
    activation.signature = plan.signature;
    activation.is_runtime = debug::is_runtime_function(plan.function);
    activation.dropped = plan.dropped;
    activation.locals.reserve(plan.variables.size());
    for (const debug::VariablePlan& variable : plan.variables) {
      activation.locals.push_back(read_local(program, variable, frame, memory, observer));
    }
  }
  return activations;
}

class RegionTyper {
 public:
  RegionTyper(TableWriter& tables, MadeTypes& made) : tables_(tables), made_(made) {}

  /// Without a type, the region is an array of bytes.
  RegionType operator()(const Type* type, bool is_array, std::uint64_t size) {
    if (type == nullptr) return (*this)(&byte_type(), true, size);
    if (!is_array) return {2 * id_of(type), 0};
    const std::uint64_t length = size / type->size;
    if (length > std::numeric_limits<std::uint32_t>::max()) {
      return {2 * id_of(&made_.array(*type, length)), 0};
    }
    return {2 * id_of(type) + 1, static_cast<std::uint32_t>(length)};
  }

 private:
  /// Most blocks have one of a few types.
  std::uint32_t id_of(const Type* type) {
    auto& [known, id] = recent_[address_of(type) / sizeof(Type) % recent_.size()];
    if (known != type) id = tables_.id_of(known = type);
    return id;
  }

  TableWriter& tables_;
  MadeTypes& made_;
  std::array<std::pair<const Type*, std::uint32_t>, 64> recent_{};
};

}  // namespace

Typing type_image(Program& program, const Image& image, const BlockIndex& index,
                  std::span<const Frame> frames, HazardObserver& observer) {
  Typing typing;
  typing.has_debug_info = program.debug_info().is_present();
  if (!typing.has_debug_info) warn_once_of_missing_debug_info();
  LiveMemory memory{program, image, index, typing.description};
  std::vector<Activations>& activations = typing.description.frames;
  for (const Frame& frame : frames) {
    activations.push_back(read_frame(program, frame, memory, observer));
  }
  const auto root = polymorphic_at(memory, image.root.begin);

  MadeTypes made;
  BlockClaims claims{memory};
  TypedWalk{memory, claims, made, observer}.run(activations, root);
  memory.finish();
  observer.root_typed(root ? root->type : nullptr);

  TableWriter tables;
  RegionTyper region_type{tables, made};
  typing.root = region_type(root ? root->type : nullptr, false, image.root.size());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const Range bytes = frames[i].memory;
    typing.frames.push_back(region_type(made.frame(activations[i], bytes), false, bytes.size()));
  }
  typing.block_types.resize(image.blocks.size());
  typing.reached_for_certain.resize(image.blocks.size());
  for (BlockId id = 0; id < image.blocks.size(); ++id) {
    typing.block_types[id] =
        region_type(claims.type(id), claims.is_array(id), image.blocks[id].size).type;
    typing.reached_for_certain[id] = claims.is_certain(id);
    if (claims.is_certain(id)) observer.block_typed(id, claims.type(id), claims.has_sole_owner(id));
  }
  tables.finish(typing);
  return typing;
}

bool is_expired_control_block(Program& program, Range block) {
  if (block.size() < sizeof(Address)) return false;
  const Symbol* vtable = program.symbols().at(load_word(block.begin));
  if (vtable == nullptr || !vtable->name.starts_with("_ZTVSt23_Sp_counted_ptr_inplace"))
    return false;
  const Type* type = program.debug_info().class_of(load_word(block.begin));
  return type != nullptr && type->form == Form::control_block && type->size == block.size() &&
         static_cast<std::uint32_t>(load_word(block.begin + type->anchor)) == 0;
}

}  // namespace perdure::detail
