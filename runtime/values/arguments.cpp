#include "runtime/values/arguments.hpp"

#include <google/protobuf/message.h>

#include <atomic>
#include <cstdio>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/values/digest_json.hpp"
#include "runtime/values/digest_message.hpp"
#include "runtime/values/type_facts.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail {

namespace {

/// The type, or else null and a warning the first time.
const Type* needed_type(TypeProbe probe) {
  static constinit std::atomic_flag has_warned;
  const Type* type = type_of(probe);
  if (type == nullptr && !has_warned.test_and_set()) {
    std::fputs(
        "perdure: a task's code has no debug info, so re-execution cannot compare its steps' "
        "captures, or arguments that have no JSON form; build it into the executable with -g and "
        "do not strip that, or set PERDURE_DEBUG_DIR to where its debug file is\n",
        stderr);
  }
  return type;
}

}  // namespace

// A column is the digest of a single member, which is easier to guess than the whole.
ArgumentRecorder::ArgumentRecorder(const Fiber& task, ArgumentRecording recording)
    : task_(task),
      recording_(recording),
      digest_(recording.hide ? DigestWriter::Columns::no : DigestWriter::Columns::yes) {}

CallRecord ArgumentRecorder::finish() && {
  if (!recording_.hide) record_.arguments = std::move(excerpt_).finish();
  return std::move(record_);
}

void ArgumentRecorder::end_argument() {
  constexpr std::size_t usual_count = 4;
  excerpt_.end_value();
  const Digest digest = digest_.finish();
  if (recording_.may_change) return;
  record_.digests.reserve(usual_count);
  record_.digests.push_back(digest);
}

void ArgumentRecorder::captures(const void* function, TypeProbe type) {
  const Type* closure = recording_.may_change ? nullptr : needed_type(type);
  if (closure == nullptr) return;
  record_.captures = digest_members(digest_, function, *closure, &task_);
  // The elements of a captured pack may all have its name.
  for (auto capture = record_.captures.rbegin(); capture != record_.captures.rend(); ++capture) {
    const auto before =
        std::ranges::count(capture + 1, record_.captures.rend(), capture->name, &NamedDigest::name);
    if (before != 0) capture->name += concat('#', before);
  }
}

void ArgumentRecorder::label(std::string_view text) { digest_.label(text); }

void ArgumentRecorder::boolean(bool value) {
  digest_.boolean(value);
  excerpt_.add_token(value ? "true" : "false");
}

void ArgumentRecorder::integer(std::uint64_t bits, bool is_signed) {
  digest_.integer(bits, is_signed);
  if (excerpt_.is_full()) return;
  excerpt_.add_token(is_signed ? std::to_string(static_cast<std::int64_t>(bits))
                               : std::to_string(bits));
}

void ArgumentRecorder::real(double value, std::size_t size) {
  digest_.real(value, size);
  if (!excerpt_.is_full()) excerpt_.add_real(value);
}

void ArgumentRecorder::text(std::string_view value) {
  digest_.text(value);
  excerpt_.add_text(value);
}

void ArgumentRecorder::bytes(std::string_view value) {
  digest_.text(value);
  excerpt_.open('[');
  for (std::size_t i = 0; i < value.size() && !excerpt_.is_full(); ++i) {
    excerpt_.add_token(std::to_string(static_cast<unsigned char>(value[i])));
  }
  excerpt_.close(']');
}

void ArgumentRecorder::enumerator(std::uint64_t bits, const Json& form, TypeProbe type) {
  // Inside a group, so that the argument is of one kind with or without debug info.
  digest_.open(Group::record, 1);
  if (const Type* enumeration = type_of(type)) {
    digest_.note_type(facts_of(*enumeration).label);
    digest_.label(facts_of(*enumeration).label);
  }
  digest_.integer(bits, false);
  digest_.close();
  excerpt_.add_json(form);
}

void ArgumentRecorder::open(Group group, std::size_t size) {
  digest_.open(group, size);
  excerpt_.open('[');
}

void ArgumentRecorder::close() {
  digest_.close();
  excerpt_.close(']');
}

void ArgumentRecorder::json(const Json& form, std::optional<TypeProbe> type) {
  const auto has_array = [](const Json& json, const auto& self) -> bool {
    return json.is_array() || (json.is_object() && std::ranges::any_of(json, [&](const Json& part) {
                                 return self(part, self);
                               }));
  };
  ArrayOrder order = ArrayOrder::counts;
  if (type && has_array(form, has_array)) {
    const Type* source = type_of(*type);
    if (source == nullptr || may_have_hash_order(*source)) order = ArrayOrder::is_unknown;
  }
  // Inside a group, so that the argument is of one kind whatever JSON it gives.
  digest_.open(Group::record, 1);
  digest_json(digest_, form, order);
  digest_.close();
  excerpt_.add_json(form);
}

void ArgumentRecorder::message(const google::protobuf::Message& value) {
  std::unique_ptr<google::protobuf::Message> copy;
  if (task_.holds(address_of(&value))) {
    copy.reset(value.New());
    copy->CopyFrom(value);
  }
  Allowance allowance;
  digest_message(digest_, copy ? *copy : value, allowance);
  excerpt_.add_message(copy ? *copy : value);
}

void ArgumentRecorder::object(const void* value, TypeProbe type) {
  digest_.open(Group::record, 1);
  // Only a child's input is still in the task, and all of that has a JSON form.
  const bool is_wanted = !recording_.may_change && !task_.holds(address_of(value));
  if (const Type* known = is_wanted ? needed_type(type) : nullptr) {
    digest_object(digest_, value, *known, &task_);
  } else {
    digest_.unread();
  }
  digest_.close();
  excerpt_.add_text("(no JSON form)");
}

}  // namespace perdure::detail
