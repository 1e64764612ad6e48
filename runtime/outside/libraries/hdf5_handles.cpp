#include "runtime/outside/libraries/hdf5_handles.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "schema/base/text.hpp"

namespace perdure::detail {
namespace {

/// From release 1.10 on, a handle has its kind in the top byte and a serial number below.
struct HandleValues {
  [[nodiscard]] static bool contains(std::uint64_t word) {
    constexpr std::uint64_t most_kinds = 32;
    return (word >> 56) - 1 < most_kinds && (word << 8) >> 48 == 0;
  }
};

bool changes_hdf5_setting(std::string_view function) {
  constexpr std::array<std::string_view, 8> parts{
      "register", "H5PL", "H5Eset_c", "H5Epush", "dont_atexit", "H5close", "H5Tlock", "H5Pinsert"};
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return function.find(part) != std::string_view::npos; });
}

}  // namespace

bool Hdf5Handles::must_hear_of(const CallArguments& arguments) const {
  return lasting_call_ == nullptr && std::ranges::any_of(arguments, HandleValues::contains);
}

void Hdf5Handles::begin(const Library& library) {
  library_ = &library;
  void* handle = ::dlopen(library.module.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return;
  const auto count =
      reinterpret_cast<ssize_t (*)(Handle, unsigned)>(::dlsym(handle, "H5Fget_obj_count"));
  const auto list = reinterpret_cast<ssize_t (*)(Handle, unsigned, std::size_t, Handle*)>(
      ::dlsym(handle, "H5Fget_obj_ids"));
  if (count != nullptr && list != nullptr)
    is_valid_ = reinterpret_cast<int (*)(Handle)>(::dlsym(handle, "H5Iis_valid"));
  ::dlclose(handle);
  if (is_valid_ == nullptr || lasting_call_ != nullptr) return;

  // This stands both for every file and for every kind of object.
  constexpr unsigned all = 0x1f;
  std::vector<Handle> open(static_cast<std::size_t>(std::max<ssize_t>(count(all, all), 0)));
  if (!open.empty()) list(all, all, open.size(), open.data());
  of_process_.insert(open.begin(), open.end());
}

bool Hdf5Handles::is_open(Handle handle) const {
  return is_valid_ == nullptr || is_valid_(handle) > 0;
}

void Hdf5Handles::before_call(const EntryPoint& entry, const CallArguments& arguments) {
  if (lasting_call_ != nullptr) return;
  if (changes_hdf5_setting(entry.name)) lasting_call_ = &entry;
  // These read the last error, or only check the headers' version.
  const bool may_ask = !entry.name.starts_with("H5E") && entry.name != "H5check_version";
  if (library_ == nullptr && (may_ask || lasting_call_ != nullptr)) begin(*entry.library);
  if (lasting_call_ != nullptr || !may_ask) return;

  if (given_.size() > prune_at_) {
    constexpr std::size_t least_pruned = 64;
    std::erase_if(given_, [&](Handle handle) { return !is_open(handle); });
    prune_at_ = 2 * given_.size() + least_pruned;
  }
  for (const std::uint64_t argument : arguments) {
    if (!HandleValues::contains(argument)) continue;
    given_.insert(static_cast<Handle>(argument));
    if (of_process_.contains(static_cast<Handle>(argument))) lasting_call_ = &entry;
  }
  // The default property lists are the library's own, and do not count as open.
  if (entry.name.starts_with("H5Pset") && !is_open(static_cast<Handle>(arguments[0])))
    lasting_call_ = &entry;
}

std::string Hdf5Handles::finding(const Image& image) const {
  if (lasting_call_ != nullptr) {
    return concat("has changed state inside the shared library ", library_->name, ", in `",
                  lasting_call_->name,
                  "`; make settings before the coroutine starts, and use the process's handles "
                  "only inside perdure::outside or a step");
  }
  std::set<Handle> handles = given_;
  const auto add_handles = [&](Range memory) {
    for_each_word(memory, HandleValues{},
                  [&](Address, std::uint64_t word) { handles.insert(static_cast<Handle>(word)); });
  };
  if (image.stack.size() != 0) add_handles({image.stack.begin, image.root.end});
  for (const Block& block : image.blocks) add_handles(block.range());
  const auto open = std::ranges::find_if(handles, [&](Handle handle) { return is_open(handle); });
  if (open == handles.end()) return {};
  return concat("holds the open handle ", Hex{static_cast<std::uint64_t>(*open)},
                " of the shared library ", library_->name,
                "; close it before the yield, or use it only inside perdure::outside or a step");
}

}  // namespace perdure::detail
