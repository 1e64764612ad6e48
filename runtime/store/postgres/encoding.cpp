#include "runtime/store/postgres/encoding.hpp"

#include <openssl/sha.h>

#include <boost/algorithm/hex.hpp>

#include <array>
#include <map>
#include <optional>

#include "runtime/store/postgres/link.hpp"
#include "runtime/store/rules.hpp"
#include "runtime/store/stored_messages.hpp"
#include "schema/base/json_text.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

/// A message to the server ends at 1 GiB, and the server makes several copies of it.
constexpr std::size_t max_blob_bytes = max_payload_bytes;

Json optional_time(const std::optional<TimePoint>& time) {
  return time ? Json(unix_us(*time)) : Json{};
}

std::string sha256_in_hex(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data()) ==
      nullptr) {
    fail(Errc::unsupported, "OpenSSL cannot compute SHA-256");
  }
  std::string hex;
  boost::algorithm::hex(digest, std::back_inserter(hex));
  return hex;
}

/// Whether a write may change its task's parent or children.
bool reaches_family(const TaskWrite& write) {
  return !write.detached.empty() || write.cancel_children_before != 0 ||
         std::holds_alternative<Continuation>(write.then) ||
         std::holds_alternative<Conclusion>(write.then) ||
         std::holds_alternative<Deferral>(write.then);
}

/// What a batch does under one lease.
struct LeaseUse {
  std::size_t place = 0;
  bool step_succeeded = false;
  bool ended = false;
  std::optional<std::uint64_t> first_position;
  std::uint64_t next_position = 0;

  void append(const Entry& entry) {
    if (first_position && entry.position != next_position) {
      fail(Errc::invalid_argument, "entry ", entry.position, " does not continue a journal of ",
           next_position, " entries");
    }
    if (!first_position) first_position = entry.position;
    next_position = entry.position + 1;
    step_succeeded = step_succeeded || entry.kind == EntryKind::step_succeeded;
  }
};

}  // namespace

EncodedBatch::EncodedBatch(const Batch& batch) : batch_(batch) {
  add_requests();
  add_writes();
  // With any of these, the batch takes all of its locks first.
  if (args.contains("families") || args.contains("signalled") || args.contains("controlled")) {
    args.emplace("families", Json::array());
  }
  if (!batch.sync) args["sync"] = false;
}

Json EncodedBatch::add(std::string_view payload) {
  if (blob.size() + payload.size() > max_blob_bytes) {
    staged.push_back(payload);
    return staged.size();
  }
  blob += payload;
  return Json::array({blob.size() - payload.size(), payload.size()});
}

Json EncodedBatch::describe(const Submission& submission) {
  const SubmitOptions& options = submission.options;
  Json item;
  item["id"] = submission.id;
  item["name"] = submission.name;
  item["input"] = add(submission.input);
  item["input_size"] = submission.input.size();
  if (const PayloadForms forms = forms_of(submission.input); !forms.wire.empty()) {
    item["plain_sha256"] = sha256_in_hex(forms.plain);
    item["wire_sha256"] = sha256_in_hex(forms.wire);
  }
  item["cookie"] = static_cast<std::int64_t>(submission.cookie);
  item["check_name"] = submission.check_name;
  item["queue"] = options.queue;
  item["tenant"] = options.queue_key;
  item["priority"] = options.priority;
  if (options.start_at) item["start_at"] = unix_us(*options.start_at);
  if (options.deadline) item["deadline"] = unix_us(*options.deadline);
  return item;
}

void EncodedBatch::add_requests() {
  for (const Request& request : batch_.requests) {
    Json& requests = args["requests"];
    if (const auto* submission = std::get_if<Submission>(&request)) {
      if (requests.empty() || !requests.back().is_array()) requests.push_back(Json::array());
      requests.back().push_back(describe(*submission));
    } else if (const auto* signal = std::get_if<Signal>(&request)) {
      requests.push_back({{"id", signal->id},
                          {"name", signal->name},
                          {"key", signal->idempotency_key},
                          {"payload", add(signal->payload)}});
      args["signalled"].push_back(signal->id);
    } else {
      const auto& control = std::get<Control>(request);
      const bool terminates = control.action == Control::Action::terminate;
      requests.push_back({{"id", control.id},
                          {"action", control.action},
                          {"reason", terminates ? "terminated" : "requested"}});
      args["controlled"].push_back(control.id);
    }
  }
}

// No write's entries depend on another's changes, so the server inserts all entries at once.
void EncodedBatch::add_writes() {
  std::map<Lease, LeaseUse> uses;
  for (const TaskWrite& write : batch_.writes) uses[write.lease];
  for (std::size_t place = 0; auto& [lease, use] : uses) use.place = ++place;

  for (const TaskWrite& write : batch_.writes) {
    LeaseUse& use = uses[write.lease];
    places_.push_back(use.ended ? 0 : use.place);
    if (use.ended) continue;
    use.ended = !std::holds_alternative<std::monostate>(write.then);
    for (const Entry& entry : write.entries) {
      use.append(entry);
      args["entries"].push_back(Json::array({use.place, write.lease.task, clamped(entry.position),
                                             clamped(entry.sequence), unix_us(entry.at), entry.kind,
                                             entry.name, add(entry.payload)}));
    }
    Json changes = describe_changes(write);
    if (changes.is_null()) continue;
    changes["lease"] = use.place;
    changes["task"] = write.lease.task;
    args["changes"].push_back(std::move(changes));
    if (reaches_family(write)) args["families"].push_back(write.lease.task);
  }
  for (const auto& [lease, use] : uses) {
    Json item = Json::array({lease.task, clamped(lease.generation), use.step_succeeded});
    if (use.first_position) item.push_back(clamped(*use.first_position));
    args["leases"].push_back(std::move(item));
  }
}

Json EncodedBatch::describe_changes(const TaskWrite& write) {
  Json changes;
  if (write.input) changes["input"] = add(*write.input);
  for (const std::uint64_t number : write.set_aside)
    changes["set_aside"].push_back(clamped(number));
  for (const std::uint64_t number : write.consumed) changes["consumed"].push_back(clamped(number));
  for (const Spawn& spawn : write.spawns) {
    Json item = describe(spawn.child);
    item["sequence"] = clamped(spawn.sequence);
    item["taken"] = unborn_result(id_taken(spawn.child.id));
    changes["spawns"].push_back(std::move(item));
    if (spawn.child.check_name) spawned_names.insert(spawn.child.name);
  }
  for (const std::uint64_t number : write.detached) changes["detached"].push_back(clamped(number));
  if (write.cancel_children_before != 0) {
    changes["cancel_before"] = clamped(write.cancel_children_before);
  }
  for (const auto& [name, value] : write.published) changes["published"][name] = add(value);
  if (const auto& snapshot = write.snapshot) {
    changes["snapshot"] = {{"build_id", snapshot->build_id},
                           {"position", clamped(snapshot->position)},
                           {"progress", add(snapshot->progress)},
                           {"image", add({reinterpret_cast<const char*>(snapshot->image.data()),
                                          snapshot->image.size()})}};
  }
  if (const auto* release = std::get_if<Release>(&write.then)) {
    changes["release"] = {{"wake_at", optional_time(release->wake_at)},
                          {"inbox_version", clamped(release->inbox_version)}};
  } else if (const auto* next = std::get_if<Continuation>(&write.then)) {
    changes["continuation"] = {{"input", add(next->input)},
                               {"first_sequence", clamped(next->first_sequence)},
                               {"clock", optional_time(next->clock)}};
  } else if (const auto* conclusion = std::get_if<Conclusion>(&write.then)) {
    changes["conclusion"] = {{"status", conclusion->status}, {"result", add(conclusion->result)}};
  } else if (const auto* deferral = std::get_if<Deferral>(&write.then)) {
    changes["deferral"] = add(deferral->reason);
  }
  return changes;
}

std::size_t EncodedBatch::fingerprint() const {
  const std::hash<std::string_view> hash;
  std::size_t sum = hash(ascii_json(args)) * 31 + hash(blob);
  for (const std::string_view payload : staged) sum = sum * 31 + hash(payload);
  return sum;
}

std::set<Lease> EncodedBatch::refused(const Json& answer) const {
  std::set<Lease> leases;
  for (std::size_t i = 0; i < places_.size() && !answer.is_null(); ++i) {
    if (places_[i] != 0 && !answer.at("held").at(places_[i] - 1).get<bool>()) {
      leases.insert(batch_.writes[i].lease);
    }
  }
  return leases;
}

Committed EncodedBatch::decode(const Json& answer, const ReadDefinitions& definitions) const {
  Committed committed;
  if (!batch_.requests.empty()) {
    for (const Json& group : answer.at("replies")) {
      for (const Json& reply : group) {
        const Request& request = batch_.requests.at(committed.replies.size());
        committed.replies.push_back(decode_reply(request, reply, definitions));
      }
    }
  }
  const std::set<Lease> ended = refused(answer);
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const Lease& lease = batch_.writes[i].lease;
    if (places_[i] == 0 || ended.contains(lease)) committed.lost.push_back(lease);
  }
  return committed;
}

Reply decode_reply(const Request& request, const Json& reply, const ReadDefinitions& definitions) {
  const auto& outcome = reply.at(0).get_ref<const std::string&>();
  if (outcome == "changed" || outcome == "unchanged") {
    return {.changed = outcome == "changed",
            .task = reply.at(1),
            .cookie = reply.at(2).get<std::uint64_t>()};
  }
  const bool unknown = outcome == "unknown";
  if (const auto* submission = std::get_if<Submission>(&request)) {
    return {.error = unknown ? unknown_name(submission->name, definitions())
                             : conflicting(*submission, reply.at(3).get<std::string>())};
  }
  if (const auto* signal = std::get_if<Signal>(&request)) {
    return {.error = unknown ? unknown_id(signal->id) : signal_too_late(signal->id, reply.at(3))};
  }
  const auto& control = std::get<Control>(request);
  return {.error = unknown ? unknown_id(control.id) : refusal(control, reply.at(3))};
}

}  // namespace perdure::detail::pg
