#pragma once

#include <perdure/detail/arguments.hpp>

#include "runtime/values/call_record.hpp"
#include "runtime/values/digest.hpp"
#include "runtime/values/excerpt.hpp"

namespace perdure::detail {

/// Records what a step or a child of the suspended `task` is given.
class ArgumentRecorder final : public ArgumentVisitor {
 public:
  ArgumentRecorder(Program& program, const Fiber& task, ArgumentRecording recording);

  [[nodiscard]] CallRecord finish() &&;

  void end_argument() override;
  void captures(const void* function, TypeProbe type) override;
  void label(std::string_view text) override;
  void boolean(bool value) override;
  void integer(std::uint64_t bits, bool is_signed) override;
  void real(double value, std::size_t size) override;
  void text(std::string_view value) override;
  void bytes(std::string_view value) override;
  void enumerator(std::uint64_t bits, const Json& form, TypeProbe type) override;
  void open(Group group, std::size_t size) override;
  void close() override;
  void json(const Json& value) override;
  void cut() override;
  void members(const void* value, TypeProbe type) override;
  void message(const google::protobuf::Message& value) override;
  void object(const void* value, TypeProbe type, const Json* form) override;

 private:
  const Type* type_of(TypeProbe probe);
  const Type* needed_type(TypeProbe probe);
  [[nodiscard]] bool can_read(const void* value, const Type* type) const;

  Program& program_;
  const Fiber& task_;
  /// Empty if the arguments may change.
  std::optional<DigestWriter> digest_;
  Excerpt excerpt_;
  CallRecord record_;
};

}  // namespace perdure::detail
