#include "runtime/store/postgres/address.hpp"

#include <array>
#include <cstring>
#include <string_view>
#include <utility>

#include "schema/text.hpp"

namespace perdure::detail::pg {

namespace {

/// libpq expands the first `dbname` as a connection string. That overrides the settings before it,
/// which give up on a dead peer, and not the one after it.
constexpr std::array<const char*, 9> setting_names{
    "connect_timeout",  "keepalives_idle",  "keepalives_interval",
    "keepalives_count", "tcp_user_timeout", "fallback_application_name",
    "dbname",           "client_encoding"};

std::array<const char*, 9> setting_values(const std::string& url) {
  return {"10", "10", "3", "3", "20000", "perdure", url.c_str(), "UTF8"};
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
  constexpr std::string_view blanks = " \t\r\n";
  url_.erase(url_.find_last_not_of(blanks) + 1);
  url_.erase(0, url_.find_first_not_of(blanks));

  // libpq's own account of a malformed string quotes it.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> settings{
      PQconninfoParse(url_.c_str(), nullptr), PQconninfoFree};
  if (!settings || url_.find('\0') != std::string::npos) {
    fail_url("is malformed, or has a setting that libpq does not know");
  }
  for (const PQconninfoOption* setting = settings.get(); setting->keyword != nullptr; ++setting) {
    if (setting->val != nullptr && may_hold_password(url_, setting->keyword, setting->val)) {
      fail_url(concat("has a malformed ", setting->keyword));
    }
  }
}

OwnedConnection Address::connect() const {
  OwnedConnection connection{
      PQconnectdbParams(setting_names.data(), setting_values(url_).data(), 1), PQfinish};
  if (!connection) throw std::bad_alloc{};
  // libpq would print the server's warnings, such as that it is shutting down.
  PQsetNoticeProcessor(
      connection.get(), [](void*, const char*) {}, nullptr);
  return connection;
}

PGPing Address::ping() const {
  return PQpingParams(setting_names.data(), setting_values(url_).data(), 1);
}

}  // namespace perdure::detail::pg
