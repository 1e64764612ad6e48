#include "runtime/outside/c_library/settings.hpp"

#include <dlfcn.h>
#include <perdure/v1/c_library_use.pb.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <locale>

#include "runtime/arch/machine.hpp"
#include "runtime/outside/c_library/offences.hpp"
#include "runtime/outside/c_library/setting_words.hpp"
#include "schema/base/text.hpp"
#include "snapshot/capture/safety/wording.hpp"
#include "snapshot/program/elf/symbols.hpp"
#include "snapshot/program/program.hpp"

extern "C" [[gnu::weak]] int H5Eget_auto2(std::int64_t stack, void** handler, void** data);

namespace perdure::detail {

namespace {

static_assert(static_cast<int>(Setting::Kind::signal_action) == v1::RequiredSetting::Kind_MAX);

template <class T>
std::string bytes_of_value(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string there_if(bool is_there) { return is_there ? "there" : ""; }

std::string working_directory() {
  std::error_code ignored;
  return std::filesystem::current_path(ignored);
}

std::string whole_environment() {
  std::string all;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    all.append(*entry).push_back('\0');
  }
  return all;
}

std::string global_cpp_locale() {
  const std::locale global;
  const std::string name = global.name();
  // One with a facet of the user's has no name, and is told by the address that it holds.
  return name != "*" ? name : bytes_of_value(global);
}

/// `umask` itself cannot tell without changing it for every thread.
std::optional<std::string> file_mask() {
  constexpr std::string_view label = "Umask:";
  std::ifstream status{"/proc/self/status"};
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(label))
      return std::to_string(std::stoul(line.substr(label.size()), nullptr, 8));
  }
  return std::nullopt;
}

/// Not its flags, which `signal` does not put back as they were.
std::string signal_handler(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  // A shared library is at another address in each process.
  Dl_info module{};
  if (::dladdr(reinterpret_cast<void*>(action.sa_handler), &module) == 0) module = {};
  return std::to_string(address_of(action.sa_handler) - address_of(module.dli_fbase));
}

std::string default_hdf5_handler() {
  std::array<void*, 2> handler{};
  if (H5Eget_auto2 != nullptr) H5Eget_auto2(0, &handler.front(), &handler.back());
  return bytes_of_value(handler);
}

/// Whether a static library has made it for itself at its first call, as it will in any process.
/// libgomp's key only ends its threads. HDF5's keys hold the state of one call, and the error
/// handler, which is a setting of its own.
bool is_made_again(Program& program, const Setting& setting, Address site) {
  if (setting.kind != Setting::Kind::thread_value && setting.kind != Setting::Kind::exit_handler)
    return false;
  const Symbol* caller = program.symbols().at(site - 1);
  if (caller == nullptr) return false;
  if (setting.kind == Setting::Kind::exit_handler)
    return caller->name.starts_with("H5_init_library");
  constexpr std::array<std::string_view, 6> prefixes{"gomp_", "GOMP_", "H5E_",
                                                     "H5CX_", "H5TS_", "H5CS_"};
  return std::ranges::any_of(
      prefixes, [&](std::string_view prefix) { return caller->name.starts_with(prefix); });
}

std::string blocked_signals() {
  sigset_t blocked{};
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return bytes_of_value(blocked);
}

std::string file_behind(int descriptor) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0) return {};
  return bytes_of_value(status.st_dev) + bytes_of_value(status.st_ino);
}

bool has_buffer_in_coroutine(int descriptor) {
  const FILE* stream = descriptor == STDIN_FILENO    ? stdin
                       : descriptor == STDOUT_FILENO ? stdout
                                                     : stderr;
  return coroutine_area().contains(address_of(stream->_IO_buf_base));
}

bool is_timer_running(int which) {
  itimerval timer{};
  ::getitimer(which, &timer);
  return timerisset(&timer.it_value);
}

bool is_unreaped_child(id_t process) {
  siginfo_t unused{};
  return ::waitid(P_PID, process, &unused, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/// Whether it has ended, or other code has undone it. Only the coroutine's own thread could tell
/// that of a thread's settings.
bool is_undone(const Setting& setting, const Settings::Change& change) {
  const bool is_threads = setting.kind == Setting::Kind::signal_mask ||
                          setting.kind == Setting::Kind::thread_locale ||
                          setting.kind == Setting::Kind::thread_value ||
                          setting.kind == Setting::Kind::hdf5_error_handler;
  return change.after == change.before || (!is_threads && setting.value() == change.before);
}

}  // namespace

std::optional<std::string> Setting::value() const {
  const auto which = static_cast<int>(number);
  switch (kind) {
    case Kind::directory:
      return working_directory();
    case Kind::variable: {
      const char* text = ::getenv(name.c_str());
      return text == nullptr ? "" : std::string{"="} + text;
    }
    case Kind::locale:
      return std::setlocale(LC_ALL, nullptr);
    case Kind::cpp_locale:
      return global_cpp_locale();
    case Kind::file_mask:
      return file_mask();
    case Kind::signal_action:
      return signal_handler(which);
    case Kind::environment:
      return whole_environment();
    case Kind::standard_descriptor:
      return file_behind(which);
    case Kind::signal_mask:
      return blocked_signals();
    case Kind::thread_locale:
      return std::to_string(address_of(::uselocale(nullptr)));
    case Kind::thread_value:
      return std::to_string(address_of(::pthread_getspecific(static_cast<pthread_key_t>(number))));
    case Kind::hdf5_error_handler:
      return number == 0 ? default_hdf5_handler() : std::optional<std::string>{};
    case Kind::stream_buffer:
      return there_if(has_buffer_in_coroutine(which));
    case Kind::interval_timer:
      return there_if(is_timer_running(which));
    case Kind::child:
      return there_if(is_unreaped_child(static_cast<id_t>(number)));
    default:
      return std::nullopt;
  }
}

void Settings::note(const Setting& setting, std::string before, std::string after, Address site) {
  // A coroutine may start many processes, and nothing reports that one was waited for.
  if (setting.kind == Setting::Kind::child) {
    std::erase_if(changes_, [](const auto& entry) {
      return entry.first.kind == Setting::Kind::child && is_undone(entry.first, entry.second);
    });
  }
  const bool is_required = before == after && setting.kind <= Setting::Kind::signal_action;
  changes_.try_emplace(setting, Change{std::move(before), {}, site, is_required});
  update(setting, std::move(after));
}

void Settings::update(const Setting& setting, std::string after) {
  const auto found = changes_.find(setting);
  if (found == changes_.end()) return;
  Change& change = found->second;
  change.after = std::move(after);
  if (change.after == change.before && !change.is_required) changes_.erase(found);
}

void Settings::save(Program& program, v1::CLibraryUse& saved, Offences& offences) const {
  for (const auto& [setting, change] : changes_) {
    if (is_made_again(program, setting, change.site)) continue;
    if (!is_undone(setting, change)) {
      offences.add(change.site, finding_for(setting), remedy_for(setting));
    } else if (change.is_required) {
      v1::RequiredSetting& required = *saved.add_settings();
      required.set_kind(static_cast<v1::RequiredSetting::Kind>(setting.kind));
      required.set_number(setting.number);
      required.set_name(setting.name);
      required.set_value(change.before);
      required.set_site(change.site);
    }
  }
}

void Settings::restore(Program& program, const v1::CLibraryUse& saved, bool checks) {
  for (const v1::RequiredSetting& required : saved.settings()) {
    if (!v1::RequiredSetting::Kind_IsValid(required.kind())) {
      fail(Errc::corrupt, "it requires a setting of the unknown kind ", int{required.kind()});
    }
    const Setting setting{static_cast<Setting::Kind>(required.kind()), required.number(),
                          required.name()};
    if (checks && setting.value().value_or(required.value()) != required.value()) {
      fail(Errc::resume_refused, name_of_call(program, required.site()), " set ", name_of(setting),
           " to a value that this process does not have; set it in the same way before resuming");
    }
    changes_[setting] = {required.value(), required.value(), required.site(), true};
  }
}

}  // namespace perdure::detail
