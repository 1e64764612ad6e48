#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <cstdint>
#include <string>

namespace perdure::detail {

/// One value in a Protobuf message: a singular field, or an element of a repeated one.
struct FieldValue {
  const google::protobuf::Message& owner;
  const google::protobuf::FieldDescriptor& field;
  int index = 0;

  /// Calls `visitor` with a `bool`, an `int64_t` (for an enumerator too), a `uint64_t`, a `double`,
  /// a string or a message.
  template <class Visitor>
  void visit(Visitor&& visitor) const {
    using F = google::protobuf::FieldDescriptor;
    using R = google::protobuf::Reflection;
    std::string scratch;
    switch (field.cpp_type()) {
      case F::CPPTYPE_BOOL:
        return visitor(get(&R::GetBool, &R::GetRepeatedBool));
      case F::CPPTYPE_INT32:
        return visitor(std::int64_t{get(&R::GetInt32, &R::GetRepeatedInt32)});
      case F::CPPTYPE_INT64:
        return visitor(std::int64_t{get(&R::GetInt64, &R::GetRepeatedInt64)});
      case F::CPPTYPE_ENUM:
        return visitor(std::int64_t{get(&R::GetEnumValue, &R::GetRepeatedEnumValue)});
      case F::CPPTYPE_UINT32:
        return visitor(std::uint64_t{get(&R::GetUInt32, &R::GetRepeatedUInt32)});
      case F::CPPTYPE_UINT64:
        return visitor(std::uint64_t{get(&R::GetUInt64, &R::GetRepeatedUInt64)});
      case F::CPPTYPE_FLOAT:
        return visitor(double{get(&R::GetFloat, &R::GetRepeatedFloat)});
      case F::CPPTYPE_DOUBLE:
        return visitor(get(&R::GetDouble, &R::GetRepeatedDouble));
      case F::CPPTYPE_STRING:
        return visitor(get(&R::GetStringReference, &R::GetRepeatedStringReference, &scratch));
      case F::CPPTYPE_MESSAGE:
        const R& reflection = *owner.GetReflection();
        return visitor(field.is_repeated() ? reflection.GetRepeatedMessage(owner, &field, index)
                                           : reflection.GetMessage(owner, &field));
    }
  }

 private:
  template <class Singular, class Repeated, class... More>
  [[nodiscard]] auto get(Singular singular, Repeated repeated, More... more) const
      -> decltype((owner.GetReflection()->*singular)(owner, &field, more...)) {
    const google::protobuf::Reflection& reflection = *owner.GetReflection();
    return field.is_repeated() ? (reflection.*repeated)(owner, &field, index, more...)
                               : (reflection.*singular)(owner, &field, more...);
  }
};

}  // namespace perdure::detail
