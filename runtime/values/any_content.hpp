#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <memory>
#include <string>

namespace perdure::detail {

inline bool is_any(const google::protobuf::Message& message) {
  return message.GetDescriptor()->well_known_type() ==
         google::protobuf::Descriptor::WELLKNOWNTYPE_ANY;
}

/// The field of an `Any` that has the content's bytes.
inline const google::protobuf::FieldDescriptor* any_value_field(
    const google::protobuf::Message& any) {
  return any.GetDescriptor()->FindFieldByNumber(2);
}

/// What an `Any` holds, or null if its type is not linked or its bytes do not fit that.
inline std::unique_ptr<google::protobuf::Message> unpack_any(const google::protobuf::Message& any) {
  const google::protobuf::Reflection& reflection = *any.GetReflection();
  const std::string url = reflection.GetString(any, any.GetDescriptor()->FindFieldByNumber(1));
  const auto* type = google::protobuf::DescriptorPool::generated_pool()->FindMessageTypeByName(
      url.substr(url.rfind('/') + 1));
  if (type == nullptr) return nullptr;
  std::unique_ptr<google::protobuf::Message> content{
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New()};
  if (!content->ParsePartialFromString(reflection.GetString(any, any_value_field(any)))) {
    return nullptr;
  }
  return content;
}

}  // namespace perdure::detail
