#include "snapshot/capture/types/table_writer.hpp"

#include <bit>
#include <map>
#include <memory_resource>

#include "coroutine/v1/coroutine.pb.h"
#include "perdure/v1/types.pb.h"
#include "schema/base/printable.hpp"
#include "snapshot/capture/types/made_types.hpp"
#include "snapshot/format/type_tables.hpp"

namespace perdure::detail {
namespace {

namespace schema = coroutine::v1;

static_assert(static_cast<int>(Form::external) == v1::Form_MAX);
static_assert(static_cast<int>(Role::file) == v1::Role_MAX);
static_assert(static_cast<int>(Field::Kind::inlined_call) == v1::FieldKind_MAX);
static_assert(static_cast<int>(Local::Place::computed) == v1::Place_MAX);

constexpr std::size_t arena_block_bytes = 32 * 1024;

google::protobuf::ArenaOptions roomy_arena() {
  google::protobuf::ArenaOptions options;
  options.start_block_size = options.max_block_size = arena_block_bytes;
  return options;
}

/// What no kind is wide enough for is an array of bytes.
schema::Kind number_kind(const Type& type) {
  const auto among = [&](schema::Kind narrowest, std::uint64_t least, std::uint64_t most) {
    if (type.size < least || type.size > most) return schema::KIND_ARRAY;
    return static_cast<schema::Kind>(narrowest + std::countr_zero(type.size / least));
  };
  switch (type.form) {
    case Form::boolean:
      return schema::KIND_BOOL;
    case Form::signed_integer:
      return among(schema::KIND_INT8, 1, 8);
    case Form::unsigned_integer:
      return among(schema::KIND_UINT8, 1, 8);
    case Form::floating:
      return among(schema::KIND_FLOAT32, 4, 8);
    case Form::complex:
      return among(schema::KIND_COMPLEX64, 8, 16);
    default:
      return schema::KIND_ARRAY;
  }
}

schema::Kind kind_of(const Type& type) {
  switch (type.form) {
    case Form::structure:
    case Form::plain_union:
    case Form::control_block:
    case Form::optional:
    case Form::external:
      return schema::KIND_STRUCT;
    case Form::closure:
    case Form::signature:
    case Form::function_pointer:
    case Form::function_object:
      return schema::KIND_FUNC;
    case Form::pointer:
    case Form::reference:
    case Form::unique_pointer:
    case Form::unique_array:
    case Form::shared_pointer:
    case Form::weak_pointer:
      if (type.element == nullptr) return schema::KIND_UNSAFE_POINTER;
      return type.element->is_polymorphic ? schema::KIND_INTERFACE : schema::KIND_POINTER;
    case Form::string:
    case Form::string_view:
      return schema::KIND_STRING;
    case Form::vector:
    case Form::span:
    case Form::bit_vector:
    case Form::deque:
    case Form::list:
    case Form::forward_list:
      return schema::KIND_SLICE;
    case Form::tree:
    case Form::hash_table:
      return schema::KIND_MAP;
    case Form::variant:
    case Form::any:
      return schema::KIND_INTERFACE;
    case Form::yield:
      return schema::KIND_CHAN;
    case Form::unknown:
      return type.size == 0 ? schema::KIND_STRUCT : schema::KIND_ARRAY;
    default:
      return number_kind(type);
  }
}

}  // namespace

class TableWriter::Encoder {
 public:
  explicit Encoder(TableWriter& writer) : writer_(writer) {}

  void encode(Typing& typing) {
    info_.set_version(type_info_version);
    info_.set_has_debug_info(typing.has_debug_info);
    add(typing.description);
    typing.type_sizes = {0};
    // Adding a type numbers those that it refers to, which makes the list longer.
    while (typing.type_sizes.size() <= writer_.types_.size()) {
      const Type& type = *writer_.types_[typing.type_sizes.size() - 1];
      add(type);
      typing.type_sizes.push_back(type.size);
    }
    typing.tables = state_.SerializeAsString();
    typing.type_info = info_.SerializeAsString();
  }

 private:
  std::uint32_t id(const Type* type) { return writer_.id_of(type); }

  std::uint32_t string(std::string_view text) {
    if (text.empty()) return 0;
    const auto [entry, is_new] = strings_.try_emplace(text, state_.strings_size() + 1);
    // Protobuf takes only UTF-8, and a source file's path may be in any encoding.
    if (is_new) state_.add_strings(printable(text));
    return entry->second;
  }

  std::uint32_t function(std::string_view name, const Type* type, const Type* closure = nullptr) {
    const auto [entry, is_new] =
        functions_.try_emplace({string(name), id(type)}, state_.functions_size() + 1);
    if (is_new) {
      schema::Function& added = *state_.add_functions();
      added.set_name(entry->first.first);
      added.set_type(entry->first.second);
      added.set_closure(id(closure));
    }
    return entry->second;
  }

  void add(const TypedDescription& description) {
    for (const Activations& frame : description.frames) {
      v1::FrameInfo& entry = *info_.add_frames();
      for (const Activation& activation : frame) add(activation, *entry.add_activations());
    }
    for (const auto& [address, type] : description.classes) {
      v1::VirtualTable& entry = *info_.add_vtables();
      entry.set_address(address);
      entry.set_type(id(type));
    }
    for (const auto& [address, code] : description.code) {
      v1::CodeAddress& entry = *info_.add_code();
      entry.set_address(address);
      entry.set_function(function(code.name, code.signature));
      entry.set_managed(id(code.managed));
      entry.set_in_place(code.in_place);
    }
    for (const auto& [address, bytes] : description.constants) {
      v1::Constant& entry = *info_.add_constants();
      entry.set_address(address);
      entry.set_data(bytes.data(), bytes.size());
    }
  }

  void add(const Activation& activation, v1::Activation& out) {
    out.set_function(function(activation.place.function, activation.signature));
    out.set_file(string(activation.place.file));
    out.set_line(activation.place.line);
    out.set_runtime(activation.is_runtime);
    for (const Local& local : activation.locals) {
      v1::Local& entry = *out.add_locals();
      entry.set_name(string(local.name));
      entry.set_type(id(local.type));
      entry.set_place(static_cast<v1::Place>(local.place));
      entry.set_address(local.address);
      if (!local.bytes.empty()) entry.set_value(local.bytes.data(), local.bytes.size());
      for (const Range gap : local.missing) {
        entry.add_missing(gap.begin);
        entry.add_missing(gap.end);
      }
      entry.set_parameter(local.is_parameter);
      entry.set_may_be_uninitialized(local.may_be_uninitialized);
    }
  }

  void add(const Type& type) {
    schema::Type& entry = *state_.add_types();
    entry.set_name(string(type.name));
    entry.set_package(string(type.package));
    entry.set_kind(kind_of(type));
    entry.set_key(id(type.key));
    entry.set_length(static_cast<std::int64_t>(type.length));
    add_relations(type, entry);

    v1::TypeLayout& layout = *info_.add_types();
    layout.set_form(static_cast<v1::Form>(type.form));
    layout.set_role(static_cast<v1::Role>(type.role));
    layout.set_size(type.size);
    layout.set_element(id(type.element));
    layout.set_node(id(type.node));
    layout.set_anchor(type.anchor);
    layout.set_payload(type.payload);
    layout.set_character(type.is_character);
    layout.set_polymorphic(type.is_polymorphic);
    for (const Enumerator& enumerator : type.enumerators) {
      v1::Enumerator& added = *layout.add_enumerators();
      added.set_name(string(enumerator.name));
      added.set_value(static_cast<std::int64_t>(enumerator.value));
    }
    for (const Field& field : type.fields) add(field, entry, layout);
  }

  /// Fills in what the schema means by an element, parameters and results for each kind.
  void add_relations(const Type& type, schema::Type& entry) {
    const Type* signature = type.form == Form::signature ? &type : type.element;
    if (type.form == Form::closure) {
      function(type.name, &type, type.element);
    } else if (entry.kind() == schema::KIND_FUNC && signature != nullptr) {
      for (const Type* parameter : signature->parameters) entry.add_params(id(parameter));
      if (signature->element != nullptr) entry.add_results(id(signature->element));
      entry.set_variadic(signature->is_variadic);
    } else if (entry.kind() == schema::KIND_ARRAY && type.form != Form::array) {
      entry.set_elem(id(&byte_type()));
      entry.set_length(static_cast<std::int64_t>(type.size));
    } else {
      entry.set_elem(id(entry.kind() == schema::KIND_MAP ? type.mapped : type.element));
      for (const Type* alternative : type.parameters) entry.add_params(id(alternative));
    }
    if (type.form == Form::yield) {
      entry.set_chan_dir(type.key != nullptr ? schema::CHAN_DIR_BOTH : schema::CHAN_DIR_SEND);
    }
    if (type.form == Form::external) entry.set_custom_serializer(++serializers_);
  }

  void add(const Field& field, schema::Type& owner, v1::TypeLayout& layout) {
    const auto index = static_cast<std::uint32_t>(owner.fields_size());
    const bool is_virtual = field.kind == Field::Kind::virtual_base;
    schema::Field& entry = *owner.add_fields();
    entry.set_name(string(field.name));
    entry.set_type(id(field.type));
    entry.set_offset(is_virtual ? 0 : field.offset);
    entry.add_index(static_cast<std::int32_t>(index));
    entry.set_anonymous(is_virtual || field.kind == Field::Kind::base);
    if (field.kind == Field::Kind::member && field.bit_count == 0) return;

    v1::FieldLayout& extra = *layout.add_fields();
    extra.set_index(index);
    extra.set_kind(static_cast<v1::FieldKind>(field.kind));
    extra.set_first_bit(field.first_bit);
    extra.set_bit_count(field.bit_count);
    extra.set_vtable_slot(is_virtual ? field.offset : 0);
  }

  TableWriter& writer_;
  // Most of a small snapshot's time would otherwise go to allocating and freeing these.
  google::protobuf::Arena arena_{roomy_arena()};
  std::pmr::monotonic_buffer_resource pool_{arena_block_bytes, std::pmr::new_delete_resource()};
  schema::State& state_ = *google::protobuf::Arena::CreateMessage<schema::State>(&arena_);
  v1::TypeInfo& info_ = *google::protobuf::Arena::CreateMessage<v1::TypeInfo>(&arena_);
  std::pmr::unordered_map<std::string_view, std::uint32_t> strings_{&pool_};
  std::pmr::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> functions_{&pool_};
  std::uint32_t serializers_ = 0;
};

std::uint32_t TableWriter::id_of(const Type* type) {
  if (type == nullptr) return 0;
  const auto [entry, is_new] = ids_.try_emplace(type, types_.size() + 1);
  if (is_new) types_.push_back(type);
  return entry->second;
}

void TableWriter::finish(Typing& typing) { Encoder{*this}.encode(typing); }

}  // namespace perdure::detail
