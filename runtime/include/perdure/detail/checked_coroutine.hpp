#pragma once

// How the functions that `check_resumes` is given reach its processes, and are called there.

#include <perdure/coroutine.hpp>
#include <perdure/detail/value_text.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace perdure {
struct ResumeCheckOptions;
}

namespace perdure::detail {

struct NoReply {
  template <class Checked>
  void operator()(Checked&, std::size_t) const {}
};

template <class Make, class Reply, class Options>
struct Parcel {
  Make make;
  Reply reply;
  Options options;
};

/// A coroutine that has yielded the address of its copy of a parcel. Its snapshot takes closures to
/// another process with all that they own, and is refused for one that points into this process.
using Courier = Coroutine<std::uintptr_t>;

template <class Load>
Courier carry(const Load& load) {
  const auto body = [](Yield<std::uintptr_t>& yield, const Load& functions) {
    yield(reinterpret_cast<std::uintptr_t>(&functions));
  };
  Courier courier{{.name = "check_resumes"}, body, load};
  courier.next();
  return courier;
}

/// The coroutine under a check, without its types. `start` or `resume` comes first.
class CheckedCoroutine {
 public:
  virtual ~CheckedCoroutine() = default;

  [[nodiscard]] virtual const ResumeCheckOptions& options() const = 0;
  virtual void start() = 0;
  virtual void resume(const Snapshot& snapshot) = 0;
  virtual bool next() = 0;
  /// The value or the result, as text. It is empty for `void`.
  [[nodiscard]] virtual std::string outcome() const = 0;
  virtual void reply(std::size_t yield_number) = 0;
  virtual void save(const std::filesystem::path& path) const = 0;
};

using OpenParcel = std::unique_ptr<CheckedCoroutine> (*)(std::uintptr_t address);

template <class Load>
class CheckedCoroutineOf final : public CheckedCoroutine {
 public:
  explicit CheckedCoroutineOf(const Load& parcel) : parcel_(parcel) {}

  static std::unique_ptr<CheckedCoroutine> open(std::uintptr_t address) {
    return std::make_unique<CheckedCoroutineOf>(*reinterpret_cast<const Load*>(address));
  }

  [[nodiscard]] const ResumeCheckOptions& options() const override { return parcel_.options; }
  void start() override { coroutine_.emplace(parcel_.make()); }
  void resume(const Snapshot& snapshot) override {
    coroutine_.emplace(Checked::resume(snapshot, parcel_.options.resume));
  }
  bool next() override { return coroutine_->next(); }

  [[nodiscard]] std::string outcome() const override {
    if constexpr (!std::is_void_v<decltype(coroutine_->result())>) {
      if (coroutine_->done()) return value_text(coroutine_->result());
    }
    if constexpr (requires { coroutine_->value(); }) {
      if (!coroutine_->done()) return value_text(coroutine_->value());
    }
    return {};
  }

  void reply(std::size_t yield_number) override { parcel_.reply(*coroutine_, yield_number); }
  void save(const std::filesystem::path& path) const override {
    coroutine_->save_snapshot(path, parcel_.options.snapshot);
  }

 private:
  static_assert(
      requires(const Load& load) { load.make().next(); },
      "perdure: check_resumes takes a function that returns the Coroutine. It has no "
      "parameters, and is not mutable");
  using Checked = decltype(std::declval<const Load&>().make());

  const Load& parcel_;
  std::optional<Checked> coroutine_;
};

}  // namespace perdure::detail
