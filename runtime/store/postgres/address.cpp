#include "runtime/store/postgres/address.hpp"

#include <boost/algorithm/string/split.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <iomanip>
#include <map>
#include <sstream>
#include <string_view>
#include <utility>

#include "runtime/store/postgres/statement.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

using Settings = std::map<std::string, std::string>;
using OwnedOptions = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

/// All that libpq would connect with. It tells that only of a connection, so this makes one with a
/// value that libpq refuses before it opens a socket.
Settings resolve(const std::string& url) {
  constexpr const char* refused = "none of these";
  // libpq expands the first `dbname` as a connection string. That overrides the settings before it,
  // which give up on a dead peer, and not those after it.
  constexpr std::array<const char*, 10> names{
      "connect_timeout",  "keepalives_idle",  "keepalives_interval",
      "keepalives_count", "tcp_user_timeout", "fallback_application_name",
      "dbname",           "client_encoding",  "target_session_attrs"};
  const std::array<const char*, 10> values{"10",      "10",        "3",    "3",    "20000",
                                           "perdure", url.c_str(), "UTF8", refused};
  const OwnedConnection unopened{PQconnectStartParams(names.data(), values.data(), 1), PQfinish};
  const OwnedOptions options{PQconninfo(unopened.get()), PQconninfoFree};
  if (!options) throw std::bad_alloc{};

  Settings settings;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) settings[option->keyword] = option->val;
  }
  if (std::exchange(settings["target_session_attrs"], "any") != refused) {
    fail(Errc::invalid_argument, one_line(PQerrorMessage(unopened.get())));
  }
  return settings;
}

Server server_with(const Settings& settings) {
  std::ostringstream text;
  for (const auto& [name, value] : settings) text << name << '=' << std::quoted(value, '\'') << ' ';
  return Server{text.str()};
}

[[noreturn]] void fail_url(std::string_view why) {
  fail(Errc::invalid_argument, "the PostgreSQL connection string ", why,
       "; write postgresql://user:password@host:5432/database, with %40 for an @ and %2F for a / "
       "in the password, or libpq's keywords, as in \"host=db dbname=orders\"");
}

/// A password with a bare `@` or `/`, or after a wrong separator, ends up in another setting, which
/// libpq's messages would repeat.
bool may_hold_password(std::string_view url, std::string_view setting, const std::string& value) {
  if (setting == "password" || setting == "sslpassword") return false;
  if (::strcasestr(value.c_str(), "password=") != nullptr) return true;
  if (setting == "port") return value.find_first_not_of("0123456789, ") != std::string::npos;
  if (setting == "host") return !value.starts_with('/') && value.find('@', 1) != std::string::npos;
  return setting == "dbname" && url.starts_with("postgres") &&
         value.find('@') != std::string::npos &&
         url.find("%40", url.rfind('/')) == std::string_view::npos;
}

}  // namespace

Address::Address(std::string url) : url_(std::move(url)) {
  // A secret read from a file comes with its line's end.
  url_ = std::string{without_blanks(url_)};

  // libpq's own account of a malformed string quotes it.
  const OwnedOptions settings{PQconninfoParse(url_.c_str(), nullptr), PQconninfoFree};
  if (!settings || url_.find('\0') != std::string::npos) {
    fail_url("is malformed, or has a setting that libpq does not know");
  }
  for (const PQconninfoOption* setting = settings.get(); setting->keyword != nullptr; ++setting) {
    if (setting->val != nullptr && may_hold_password(url_, setting->keyword, setting->val)) {
      fail_url(concat("has a malformed ", setting->keyword));
    }
  }
}

std::vector<Server> Address::servers() const {
  Settings settings = resolve(url_);
  std::map<std::string, std::vector<std::string>> lists;
  std::size_t count = 1;
  for (const std::string name : {"host", "hostaddr", "port"}) {
    const auto found = settings.find(name);
    if (found == settings.end() || found->second.empty()) continue;
    boost::split(lists[name], found->second, [](char letter) { return letter == ','; });
    if (name != "port") count = std::max(count, lists[name].size());
  }
  for (const auto& [name, list] : lists) {
    if (list.size() != count && (name != "port" || list.size() != 1)) {
      fail_url(concat("has ", count, " host(s), and ", list.size(), " value(s) for ", name));
    }
  }
  std::vector<Server> servers;
  for (std::size_t i = 0; i < count; ++i) {
    for (const auto& [name, list] : lists) settings[name] = list[i % list.size()];
    servers.push_back(server_with(settings));
  }
  return servers;
}

OwnedConnection Server::connect() const {
  OwnedConnection connection{PQconnectdb(settings_.c_str()), PQfinish};
  if (!connection) throw std::bad_alloc{};
  // libpq would print the server's warnings, such as that it is shutting down.
  PQsetNoticeProcessor(
      connection.get(), [](void*, const char*) {}, nullptr);
  PQsetnonblocking(connection.get(), 1);
  return connection;
}

}  // namespace perdure::detail::pg
