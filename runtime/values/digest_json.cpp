#include "runtime/values/digest_json.hpp"

#include <perdure/task_info.hpp>

namespace perdure::detail {

namespace {

void digest_json_at(DigestWriter& out, const Json& json, JsonSource source, std::size_t depth) {
  if (depth > max_payload_depth) return out.unread();
  switch (json.type()) {
    case Json::value_t::boolean:
      return out.boolean(json.get<bool>());
    case Json::value_t::number_integer:
    case Json::value_t::number_unsigned:
      return out.integer(json.get<std::uint64_t>(), !json.is_number_unsigned());
    case Json::value_t::number_float:
      return out.real(json.get<double>(), sizeof(double));
    case Json::value_t::string:
      return out.text(json.get_ref<const std::string&>());
    case Json::value_t::binary:
      return out.text(
          {reinterpret_cast<const char*>(json.get_binary().data()), json.get_binary().size()});
    case Json::value_t::array:
      if (source != JsonSource::any_class) {
        out.open(Group::sequence, json.size());
      } else {
        out.open_in_any_order(json.size());
      }
      for (const Json& element : json) digest_json_at(out, element, source, depth + 1);
      return out.close();
    case Json::value_t::object:
      out.open(source == JsonSource::itself ? Group::sequence : Group::record, json.size());
      for (const auto& [name, member] : json.get_ref<const Json::object_t&>()) {
        source == JsonSource::itself ? out.text(name) : out.label(name);
        digest_json_at(out, member, source, depth + 1);
      }
      return out.close();
    default:
      return out.nothing();
  }
}

}  // namespace

void digest_json(DigestWriter& out, const Json& json, JsonSource source) {
  digest_json_at(out, json, source, 0);
}

}  // namespace perdure::detail
