#include "runtime/values/arguments.hpp"

#include <google/protobuf/message.h>

#include <atomic>
#include <cstdio>

#include "runtime/coroutine/fiber.hpp"
#include "runtime/values/digest_json.hpp"
#include "runtime/values/digest_message.hpp"
#include "schema/base/text.hpp"
#include "snapshot/program/program.hpp"

namespace perdure::detail {

const Type* ArgumentRecorder::type_of(TypeProbe probe) {
  return program_.debug_info().type_of_pointee(static_cast<Address>(probe));
}

// The type, or else null and a warning the first time.
const Type* ArgumentRecorder::needed_type(TypeProbe probe) {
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

ArgumentRecorder::ArgumentRecorder(Program& program, const Fiber& task, ArgumentRecording recording)
    : program_(program), task_(task), excerpt_(recording.hide) {
  if (!recording.may_change) digest_.emplace(program, DigestWriter::Columns::yes);
}

CallRecord ArgumentRecorder::finish() && {
  record_.arguments = std::move(excerpt_).finish();
  return std::move(record_);
}

void ArgumentRecorder::end_argument() {
  excerpt_.end_value();
  if (digest_) record_.digests.push_back(digest_->finish());
}

void ArgumentRecorder::captures(const void* function, TypeProbe type) {
  const Type* closure = digest_ ? needed_type(type) : nullptr;
  if (closure == nullptr) return;
  record_.captures = digest_members(program_, *digest_, function, *closure, task_);
  // The elements of a captured pack may all have its name.
  for (auto capture = record_.captures.rbegin(); capture != record_.captures.rend(); ++capture) {
    const auto before =
        std::ranges::count(capture + 1, record_.captures.rend(), capture->name, &NamedDigest::name);
    if (before != 0) capture->name += concat('#', before);
  }
}

void ArgumentRecorder::label(std::string_view text) {
  if (digest_) digest_->label(text);
}

void ArgumentRecorder::boolean(bool value) {
  if (digest_) digest_->boolean(value);
  excerpt_.add_token(value ? "true" : "false");
}

void ArgumentRecorder::integer(std::uint64_t bits, bool is_signed) {
  if (digest_) digest_->integer(bits, is_signed);
  if (excerpt_.is_full()) return;
  excerpt_.add_token(is_signed ? std::to_string(static_cast<std::int64_t>(bits))
                               : std::to_string(bits));
}

void ArgumentRecorder::real(double value, std::size_t size) {
  if (digest_) digest_->real(value, size);
  if (!excerpt_.is_full()) excerpt_.add_real(value);
}

void ArgumentRecorder::text(std::string_view value) {
  if (digest_) digest_->text(value);
  excerpt_.add_text(value);
}

void ArgumentRecorder::bytes(std::string_view value) {
  if (digest_) digest_->text(value);
  excerpt_.open('[');
  for (std::size_t i = 0; i < value.size() && !excerpt_.is_full(); ++i) {
    excerpt_.add_token(std::to_string(static_cast<unsigned char>(value[i])));
  }
  excerpt_.close(']');
}

void ArgumentRecorder::enumerator(std::uint64_t bits, const Json& form, TypeProbe type) {
  if (digest_) digest_enumerator(program_, *digest_, bits, type_of(type));
  excerpt_.add_json(form);
}

void ArgumentRecorder::open(Group group, std::size_t size) {
  if (digest_) digest_->open(group, size);
  excerpt_.open('[');
}

void ArgumentRecorder::close() {
  if (digest_) digest_->close();
  excerpt_.close(']');
}

void ArgumentRecorder::cut() {
  if (digest_) digest_->cut();
  excerpt_.add_text("...");
}

void ArgumentRecorder::json(const Json& value) {
  excerpt_.add_json(value);
  if (!digest_) return;
  // Inside a group, so that the argument is of one kind whatever JSON it is.
  digest_->open(Group::record, 1);
  digest_json(*digest_, value, JsonSource::itself);
  digest_->close();
}

void ArgumentRecorder::message(const google::protobuf::Message& value) {
  std::unique_ptr<google::protobuf::Message> copy;
  if (task_.holds(address_of(&value))) {
    copy.reset(value.New());
    copy->CopyFrom(value);
  }
  Allowance allowance;
  if (digest_) digest_message(*digest_, copy ? *copy : value, allowance);
  excerpt_.add_message(copy ? *copy : value);
}

// A step's arguments are copies on the process heap, but a child's are still in the task.
bool ArgumentRecorder::can_read(const void* value, const Type* type) const {
  return type != nullptr &&
         (program_.facts_of(*type).is_wholly_readable || !task_.holds(address_of(value)));
}

void ArgumentRecorder::members(const void* value, TypeProbe type) {
  if (!digest_) return;
  const Type* layout = type_of(type);
  if (!can_read(value, layout)) return digest_->unread();
  digest_object(program_, *digest_, value, *layout, task_);
}

// A JSON form may leave members out, and the debug info may be unable to read some.
void ArgumentRecorder::object(const void* value, TypeProbe type, const Json* form) {
  form != nullptr ? excerpt_.add_json(*form) : excerpt_.add_text("(no JSON form)");
  if (!digest_) return;
  const Type* layout = form != nullptr ? type_of(type) : needed_type(type);
  const bool reads_members =
      can_read(value, layout) && (form == nullptr || !layout->may_lose_members);
  digest_->open(Group::record, 1);
  if (reads_members) {
    digest_object(program_, *digest_, value, *layout, task_);
  } else {
    digest_->unread();
  }
  if (form != nullptr && !(reads_members && program_.facts_of(*layout).is_wholly_readable)) {
    const bool is_ordered = layout != nullptr && !program_.facts_of(*layout).may_have_hash_order;
    digest_->label("JSON");
    digest_json(*digest_, *form, is_ordered ? JsonSource::ordered_class : JsonSource::any_class);
  }
  digest_->close();
}

}  // namespace perdure::detail
