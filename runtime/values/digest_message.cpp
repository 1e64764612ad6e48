#include "runtime/values/digest_message.hpp"

#include <vector>

#include "runtime/values/any_content.hpp"
#include "runtime/values/field_value.hpp"

namespace perdure::detail {

namespace {

class MessageDigester {
 public:
  using Message = google::protobuf::Message;
  using Field = google::protobuf::FieldDescriptor;

  MessageDigester(DigestWriter& out, Allowance& allowance) : out_(out), allowance_(allowance) {}

  void operator()(bool value) { out_.boolean(value); }
  void operator()(std::int64_t value) { out_.integer(static_cast<std::uint64_t>(value), true); }
  void operator()(std::uint64_t value) { out_.integer(value, false); }
  void operator()(double value) { out_.real(value, sizeof value); }
  void operator()(const std::string& text) { allowance_.digest_text(out_, text); }

  void operator()(const Message& message) {
    if (allowance_.depth == Allowance::max_depth ||
        (allowance_.is_borrowed && allowance_.left <= 0))
      return out_.unread();
    ++allowance_.depth;
    out_.open(Group::record, 0);
    const google::protobuf::Descriptor& type = *message.GetDescriptor();
    for (int i = 0; i < type.field_count(); ++i) add_field(message, *type.field(i));
    if (type.extension_range_count() != 0) {
      std::vector<const Field*> fields;
      message.GetReflection()->ListFields(message, &fields);
      for (const Field* field : fields) {
        if (field->is_extension()) add_field(message, *field);
      }
    }
    out_.close();
    --allowance_.depth;
  }

 private:
  void add_field(const Message& message, const Field& field) {
    allowance_.spend();
    const auto number = static_cast<std::uint64_t>(field.number());
    if (field.has_presence()) {
      const bool is_set = message.GetReflection()->HasField(message, &field);
      out_.label(~number);
      out_.boolean(is_set);
      if (!is_set) return;
    }
    out_.label(number);
    if (field.is_repeated()) {
      add_elements(message, field);
    } else if (is_any(message) && &field == any_value_field(message)) {
      add_content(message);
    } else {
      FieldValue{message, field}.visit(*this);
    }
  }

  void add_elements(const Message& message, const Field& field) {
    const int size = message.GetReflection()->FieldSize(message, &field);
    out_.open(field.is_map() ? Group::set : Group::sequence, static_cast<std::uint64_t>(size));
    const std::int64_t floor =
        field.is_map() && allowance_.is_borrowed ? INT64_MAX : allowance_.floor_for_sequence();
    int index = 0;
    for (; index < size && allowance_.left > floor; ++index) {
      allowance_.spend();
      FieldValue{message, field, index}.visit(*this);
    }
    if (index < size) out_.cut();
    out_.close();
  }

  /// The bytes of equal messages differ if they have a map.
  void add_content(const Message& any) {
    std::string scratch;
    const std::string& bytes =
        any.GetReflection()->GetStringReference(any, any_value_field(any), &scratch);
    if (allowance_.is_borrowed && bytes.size() > Allowance::max_text_bytes) return out_.unread();
    const auto content = unpack_any(any);
    if (content == nullptr) return (*this)(bytes);
    (*this)(*content);
  }

  DigestWriter& out_;
  Allowance& allowance_;
};

}  // namespace

void digest_message(DigestWriter& out, const google::protobuf::Message& message,
                    Allowance& allowance) {
  MessageDigester{out, allowance}(message);
}

}  // namespace perdure::detail
