#include "runtime/values/call_record.hpp"

#include <algorithm>

#include "runtime/store/json_members.hpp"
#include "runtime/store/payload.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

std::vector<std::string_view> kinds_of(const std::vector<Digest>& digests) {
  std::vector<std::string_view> kinds;
  kinds.reserve(digests.size());
  for (const Digest& digest : digests) kinds.push_back(digest.kind());
  return kinds;
}

std::string find_other_argument(const std::vector<Digest>& recorded,
                                const std::vector<Digest>& now) {
  const bool has_grown = recorded.size() <= now.size();
  const std::vector<Digest>& fewer = has_grown ? recorded : now;
  const std::vector<Digest>& more = has_grown ? now : recorded;
  std::vector<std::string_view> few_kinds = kinds_of(fewer);
  std::vector<std::string_view> more_kinds = kinds_of(more);
  const bool is_in_place = few_kinds == more_kinds;
  std::ranges::sort(few_kinds);
  std::ranges::sort(more_kinds);
  if (is_in_place || !std::ranges::includes(more_kinds, few_kinds)) {
    // Some may have been given other types.
    for (std::size_t i = 0; i < now.size() && recorded.size() == now.size(); ++i) {
      if (recorded[i].contradicts(now[i])) return concat("its argument ", i + 1, " differs");
    }
    return {};
  }

  // Parameters were only added, removed or moved, so those of the shorter list are all in the
  // longer one, though it is not known where.
  const auto is_kept = [&](const Digest& digest) {
    return std::ranges::any_of(more, [&](const Digest& other) {
      return digest.kind() == other.kind() && !digest.contradicts(other);
    });
  };
  return std::ranges::all_of(fewer, is_kept) ? "" : "an argument that both have differs";
}

}  // namespace

// It is written by hand, since each step pays for it.
std::string CallRecord::to_json() const {
  std::string text;
  const auto begin_member = [&](std::string_view name) -> std::string& {
    return text.append(text.empty() ? "{\"" : ",\"").append(name).append("\":");
  };
  const auto add_digest = [&](const Digest& digest) { text += '"' + digest.base64() + "\","; };
  if (!id.empty()) begin_member("id") += json_string(id);
  if (borrows) begin_member("borrows") += "true";
  if (!arguments.empty()) begin_member("arguments") += arguments;
  if (!digests.empty()) {
    begin_member("digests") += '[';
    std::ranges::for_each(digests, add_digest);
    text.back() = ']';
  }
  if (!captures.empty()) {
    begin_member("captures") += '{';
    for (const auto& [name, digest] : captures) {
      text += json_string(name) + ':';
      add_digest(digest);
    }
    text.back() = '}';
  }
  if (!text.empty()) text += '}';
  return text;
}

CallRecord CallRecord::from_json(std::string_view payload) try {
  CallRecord record;
  if (payload.empty()) return record;
  // Release 0.1 recorded a child's id alone.
  if (payload.starts_with('"')) {
    check_json(payload);
    return {.id = Json::parse(payload)};
  }
  const JsonMembers members{payload};
  const auto member = [&]<class T>(std::string_view name, const T& absent) {
    return members.has(name) ? Json::parse(members.json(name)).get<T>() : absent;
  };
  record.id = member("id", std::string{});
  record.borrows = member("borrows", false);
  record.arguments = members.json("arguments");
  for (const Json& digest : member("digests", Json::array())) {
    record.digests.push_back(Digest::from_base64(digest.get<std::string>()));
  }
  for (const auto& [name, digest] : member("captures", Json::object_t{})) {
    record.captures.push_back({name, Digest::from_base64(digest.get<std::string>())});
  }
  return record;
} catch (const Json::exception& error) {
  fail(Errc::corrupt, "an entry of the journal is damaged: ", json_error_text(error.what()));
}

std::string find_difference(const CallRecord& recorded, const CallRecord& now) {
  for (const auto& [name, digest] : now.captures) {
    const auto before = std::ranges::find(recorded.captures, name, &NamedDigest::name);
    if (before != recorded.captures.end() && before->digest.contradicts(digest)) {
      return concat("its capture `", name, "` differs");
    }
  }
  return find_other_argument(recorded.digests, now.digests);
}

}  // namespace perdure::detail
