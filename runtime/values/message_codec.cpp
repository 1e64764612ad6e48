// Protobuf messages to their stored form and back.

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/type.pb.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>
#include <perdure/detail/codec.hpp>

#include <memory>
#include <vector>

#include "runtime/memory/context.hpp"
#include "runtime/store/stored_messages.hpp"
#include "runtime/values/any_content.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

namespace protobuf = google::protobuf;

constexpr std::string_view url_prefix = "type.googleapis.com";

/// Takes a type that is not linked for one with no fields, so that an `Any` of it shows its name.
class LenientResolver final : public protobuf::util::TypeResolver {
 public:
  explicit LenientResolver(const protobuf::DescriptorPool* pool)
      : linked_(protobuf::util::NewTypeResolverForDescriptorPool(std::string{url_prefix}, pool)) {}

  protobuf::util::Status ResolveMessageType(const std::string& url, protobuf::Type* type) override {
    const std::string name = url.substr(url.rfind('/') + 1);
    if (!linked_->ResolveMessageType(url_of(name), type).ok()) type->set_name(name);
    return protobuf::util::OkStatus();
  }

  protobuf::util::Status ResolveEnumType(const std::string& url, protobuf::Enum* type) override {
    return linked_->ResolveEnumType(url, type);
  }

  static std::string url_of(const std::string& name) {
    return std::string{url_prefix} + '/' + name;
  }

 private:
  std::unique_ptr<protobuf::util::TypeResolver> linked_;
};

/// With the entries of each map in order.
std::string ordered_bytes(const protobuf::Message& message) {
  std::string bytes;
  {
    protobuf::io::StringOutputStream stream{&bytes};
    protobuf::io::CodedOutputStream out{&stream};
    out.SetSerializationDeterministic(true);
    if (!message.SerializePartialToCodedStream(&out)) {
      fail(Errc::limit_exceeded, "the ", message.GetTypeName(), " is larger than Protobuf allows");
    }
  }
  return bytes;
}

/// Does the same inside each `Any`, so that equal messages have equal bytes. Returns whether
/// there was one.
bool order_packed_messages(protobuf::Message& message, std::size_t depth) {
  constexpr std::size_t max_packing_depth = 100;
  const protobuf::Reflection& reflection = *message.GetReflection();
  if (is_any(message)) {
    const auto content = depth < max_packing_depth ? unpack_any(message) : nullptr;
    if (content == nullptr) return false;
    order_packed_messages(*content, depth + 1);
    reflection.SetString(&message, any_value_field(message), ordered_bytes(*content));
    return true;
  }
  bool has_any = false;
  std::vector<const protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      has_any |= order_packed_messages(*reflection.MutableMessage(&message, field), depth + 1);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      has_any |=
          order_packed_messages(*reflection.MutableRepeatedMessage(&message, field, i), depth + 1);
    }
  }
  return has_any;
}

/// The parser reads "-0", and no other text, as a signed integer that is 0.
void restore_negative_zeros(Json& json) {
  if (json.type() == Json::value_t::number_integer && json == 0) json = -0.0;
  if (!json.is_structured()) return;
  for (Json& part : json) restore_negative_zeros(part);
}

Json json_form(const protobuf::Descriptor& type, const std::string& bytes) {
  LenientResolver resolver{type.file()->pool()};
  std::string text;
  const auto status = protobuf::util::BinaryToJsonString(
      &resolver, LenientResolver::url_of(type.full_name()), bytes, &text);
  if (!status.ok()) {
    fail(Errc::invalid_argument, "the ", type.full_name(), " has no JSON form: ", status.message());
  }
  Json form = Json::parse(text);
  restore_negative_zeros(form);
  return form;
}

/// Whether the bytes are of this type. Any bytes parse as almost any message, so under another name
/// the fields must have the names that they were stored with. In another package, one of them must.
bool is_same_type(const MessageWire& wire, const Json& stored, const protobuf::Message& message) {
  const protobuf::Descriptor& type = *message.GetDescriptor();
  if (wire.type == type.full_name()) return true;
  const std::string& package = type.file()->package();
  const std::string own_name =
      package.empty() ? '.' + type.full_name() : type.full_name().substr(package.size());
  const bool has_only_moved = ('.' + wire.type).ends_with(own_name);
  if (!std::unique_ptr<protobuf::Message> { message.New() } -> ParseFromString(wire.bytes))
    return false;
  Json form;
  try {
    form = json_form(type, wire.bytes);
  } catch (const Error&) {
    return false;
  }
  if (!form.is_object() || form.empty()) return false;
  std::size_t agreeing = 0;
  for (const auto& [name, value] : form.items()) {
    const auto other = stored.find(name);
    if (other == stored.end() || other->type() != value.type()) continue;
    if (value.is_structured() || *other == value) ++agreeing;
  }
  if (agreeing < (has_only_moved ? 1 : form.size())) return false;
  // A field that this type has under another number would be lost.
  for (int i = 0; i < type.field_count(); ++i) {
    const std::string& name = type.field(i)->json_name();
    if (stored.contains(name) && !form.contains(name)) return false;
  }
  return true;
}

std::string bytes_for(const Json& json, const protobuf::Message& message) {
  // Reflection fills caches of the process.
  const ProcessHeapScope process_heap;
  const bool is_stored = is_stored_message(json);
  if (is_stored) {
    MessageWire wire = wire_of(json);
    if (is_same_type(wire, json, message)) return std::move(wire.bytes);
  }
  const std::unique_ptr<protobuf::Message> copy{message.New()};
  const std::string text = is_stored ? without_stored_messages(json).dump() : json.dump();
  if (const auto status = protobuf::util::JsonStringToMessage(text, copy.get()); !status.ok()) {
    fail(Errc::invalid_argument, "it is not a ", message.GetTypeName(), ": ", status.message());
  }
  return copy->SerializeAsString();
}

}  // namespace

Json message_to_json(const protobuf::Message& message) {
  const ProcessHeapScope process_heap;
  MessageWire wire{message.GetTypeName(), ordered_bytes(message)};
  const std::unique_ptr<protobuf::Message> copy{message.New()};
  if (!copy->ParseFromString(wire.bytes)) {
    fail(Errc::invalid_argument, "the ", wire.type,
         " lacks a required field, or has a string that is not UTF-8");
  }
  // The type in an `Any` has a slash.
  if (wire.bytes.find('/') != std::string::npos && order_packed_messages(*copy, 0)) {
    wire.bytes = ordered_bytes(*copy);
  }
  return store_message(wire, json_form(*message.GetDescriptor(), wire.bytes));
}

void message_from_json(const Json& json, protobuf::Message& message) {
  if (!message.ParseFromString(bytes_for(json, message))) {
    fail(Errc::invalid_argument, "it is not a whole ", message.GetTypeName());
  }
}

}  // namespace perdure::detail
