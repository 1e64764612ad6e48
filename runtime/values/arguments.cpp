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

ArgumentRecorder::ArgumentRecorder(const Fiber& task, ArgumentRecording recording)
    : task_(task), recording_(recording) {}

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
  record_.captures = digest_members(digest_, function, *closure, task_);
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
  digest_enumerator(digest_, bits, type_of(type));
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

void ArgumentRecorder::cut() {
  digest_.cut();
  excerpt_.add_text("...");
}

void ArgumentRecorder::json(const Json& value) {
  // Inside a group, so that the argument is of one kind whatever JSON it is.
  digest_.open(Group::record, 1);
  digest_json(digest_, value, JsonSource::itself);
  digest_.close();
  excerpt_.add_json(value);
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

// A step's arguments are copies on the process heap, but a child's are still in the task.
bool ArgumentRecorder::can_read(const void* value, const Type* type) const {
  return type != nullptr && !recording_.may_change &&
         (is_wholly_readable(*type) || !task_.holds(address_of(value)));
}

void ArgumentRecorder::members(const void* value, TypeProbe type) {
  const Type* layout = type_of(type);
  if (!can_read(value, layout)) return digest_.unread();
  digest_object(digest_, value, *layout, task_);
}

// A JSON form may leave members out, and the debug info may be unable to read some.
void ArgumentRecorder::object(const void* value, TypeProbe type, const Json* form) {
  const Type* layout = form != nullptr || recording_.may_change ? type_of(type) : needed_type(type);
  const bool reads_members =
      can_read(value, layout) && !(form != nullptr && layout->may_lose_members);
  digest_.open(Group::record, 1);
  if (reads_members) {
    digest_object(digest_, value, *layout, task_);
  } else {
    digest_.unread();
  }
  if (form != nullptr && !(reads_members && is_wholly_readable(*layout))) {
    const bool is_ordered = layout != nullptr && !may_have_hash_order(*layout);
    digest_.label("JSON");
    digest_json(digest_, *form, is_ordered ? JsonSource::ordered_class : JsonSource::any_class);
  }
  digest_.close();
  form != nullptr ? excerpt_.add_json(*form) : excerpt_.add_text("(no JSON form)");
}

}  // namespace perdure::detail
