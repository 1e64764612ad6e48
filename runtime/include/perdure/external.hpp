#pragma once

#include <perdure/error.hpp>
#include <perdure/heap.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

namespace perdure {

/// How the object behind an `External<T>` is saved, and made again in the resuming process. The
/// functions run on the process heap, and whatever they throw fails the snapshot or the resume.
template <class T>
struct Serializer {
  /// Returns bytes from which `load` can make an equivalent object. The object stays in use.
  std::function<std::string(T&)> save;
  /// Should change nothing outside the process, since the resume may still fail.
  std::function<std::unique_ptr<T>(std::string_view)> load;
  /// Optional. Runs on the loaded object once everything else about the resume has succeeded.
  std::function<void(T&)> resumed = nullptr;
};

namespace detail {

using ErasedObject = std::shared_ptr<void>;

struct ErasedSerializer {
  std::function<std::string(const ErasedObject&)> save;
  std::function<ErasedObject(std::string_view)> load;
  std::function<void(const ErasedObject&)> resumed;
};

void add_serializer(const std::type_info& type, ErasedSerializer serializer);

/// Names an object in this process's table. It holds numbers only, so it can be saved as it is.
struct ExternalKey {
  std::uint64_t owner_cookie = 0;
  std::uint64_t id = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 that `<=>` is compared with.
  friend auto operator<=>(const ExternalKey&, const ExternalKey&) = default;
};

ExternalKey add_external(const std::type_info& type, ErasedObject object);
void* find_external(ExternalKey key);
void remove_external(ExternalKey key) noexcept;

}  // namespace detail

/// Sets the serializer for every `External<T>`, in the place of any earlier one. Call it in each
/// process, before the first snapshot or resume. Any thread may.
template <class T>
void register_serializer(const Serializer<T>& serializer) {
  if (!serializer.save || !serializer.load) {
    throw Error{Errc::invalid_argument, "a serializer needs both `save` and `load`"};
  }
  outside([&] {
    using detail::ErasedObject;
    detail::add_serializer(typeid(T), {[save = serializer.save](const ErasedObject& object) {
                                         return save(*static_cast<T*>(object.get()));
                                       },
                                       [load = serializer.load](std::string_view data) {
                                         return ErasedObject{load(data)};
                                       },
                                       [resumed = serializer.resumed](const ErasedObject& object) {
                                         if (resumed) resumed(*static_cast<T*>(object.get()));
                                       }});
  });
}

/// A coroutine's hold on a file, a connection or anything else that cannot be saved as bytes. It
/// owns a `T` that lives in the process. A snapshot stores what `T`'s serializer makes of it, and a
/// resume loads a new one.
///
/// It belongs to the coroutine that makes it, and its object ends with that coroutine at the
/// latest. A reference to the object must not be kept across a yield; a snapshot is refused if one
/// is.
template <class T>
class External {
 public:
  /// Constructs the object from `arguments`, on the process heap.
  template <class... Arguments>
  requires(!(std::is_same_v<std::remove_cvref_t<Arguments>, External> || ...) &&
           std::is_constructible_v<T, Arguments...>) explicit External(Arguments&&... arguments)
      : key_(outside([&] {
          return detail::add_external(typeid(T),
                                      std::make_shared<T>(std::forward<Arguments>(arguments)...));
        })) {}

  External(External&& other) noexcept : key_(std::exchange(other.key_, {})) {}
  External& operator=(External&& other) noexcept {
    detail::remove_external(std::exchange(key_, std::exchange(other.key_, {})));
    return *this;
  }
  ~External() { detail::remove_external(key_); }

  /// Both throw `Error` with `Errc::invalid_state` if this was moved from.
  T& operator*() const { return *operator->(); }
  T* operator->() const { return static_cast<T*>(detail::find_external(key_)); }

 private:
  detail::ExternalKey key_;
};

}  // namespace perdure
