#include "runtime/store/postgres/schema.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <string>

#include "runtime/store/postgres/statement.hpp"
#include "runtime/store/rules.hpp"
#include "runtime/store/sql_constants.hpp"
#include "schema/base/printable.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

constexpr int oldest_server = 14;

/// The rows that let the store's functions decide and speak as rules.hpp does.
std::string rule_rows() {
  constexpr const char* effects[] = {"nothing", "refuse", "end",    "request_cancel",
                                     "pause",   "resume", "unpark", "requeue"};
  std::string rows;
  for (int action = 0; action <= static_cast<int>(Control::Action::retry); ++action) {
    for (int status = static_cast<int>(TaskStatus::pending);
         status <= static_cast<int>(TaskStatus::cancelled); ++status) {
      for (const bool started : {false, true}) {
        for (const bool requested : {false, true}) {
          const ControlEffect effect =
              effect_of(static_cast<Control::Action>(action), static_cast<TaskStatus>(status),
                        started, requested);
          rows += concat(rows.empty() ? "(" : ", (", action, ", ", status, ", '", started, "', '",
                         requested, "', '", effects[static_cast<std::size_t>(effect)], "')");
        }
      }
    }
  }
  const auto cancellation = [](const char* name, Cancellation why) {
    return concat("INSERT INTO perdure.cancellations VALUES ('", name, "', $json$",
                  cancelled_result(why), "$json$);");
  };
  return concat("INSERT INTO perdure.control_effects VALUES ", rows, ";",
                cancellation("requested", Cancellation::requested),
                cancellation("terminated", Cancellation::terminated),
                cancellation("deadline", Cancellation::deadline),
                cancellation("parent", Cancellation::parent));
}

/// Of several that run this at once, the rest wait at their first CREATE for the first to commit,
/// and then find its name taken. With `commit`, that waits for no further word from the client.
std::string install_statement(bool commit) {
  return concat(
      "DO $install$ BEGIN BEGIN "
      "IF to_regnamespace('perdure') IS NULL THEN CREATE SCHEMA perdure; END IF;\n",
      with_constants(tables_script), with_constants(functions_script), rule_rows(),
      "INSERT INTO perdure.store VALUES (", schema_version,
      "); EXCEPTION WHEN unique_violation OR duplicate_schema OR duplicate_table "
      "OR duplicate_object OR duplicate_function THEN NULL; END; ",
      commit ? "COMMIT; " : "", "END $install$");
}

/// One message, and so one transaction that waits for no further word from the client.
void upgrade(PGconn* connection, Duration timeout) {
  if (PQtransactionStatus(connection) != PQTRANS_IDLE) {
    fail(Errc::unsupported,
         "that is not done inside a service's transaction; start a worker of this release first");
  }
  const std::string statements = concat(
      "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0;"
      "SET LOCAL lock_timeout = '5s'; DO $upgrade$",
      boost::replace_first_copy(with_constants(upgrade_script), "@functions_and_rules@",
                                with_constants(functions_script) + rule_rows()),
      "$upgrade$");
  for (int attempts_left = 3;;) {
    try {
      execute_alone(connection, statements, timeout);
      return;
    } catch (const Contention& contention) {
      if (--attempts_left == 0) {
        fail(Errc::unavailable, "another transaction is using its tables: ", contention.what());
      }
    }
  }
}

int stored_version(PGconn* connection, Duration timeout) {
  int version = 0;
  execute(connection, "SELECT max(version) FROM perdure.store", {}, timeout).read(0, version);
  return version;
}

struct Survey {
  bool installed = false;
  bool read_only = false;
  std::string encoding;
  /// Something that the role may not use, or empty.
  std::string forbidden;
};

Survey survey(PGconn* connection, Duration timeout) {
  Survey found;
  execute(connection, R"(
    WITH home AS (SELECT oid FROM pg_namespace WHERE nspname = 'perdure'),
      store AS (SELECT relowner FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid
                WHERE relnamespace = (TABLE home) AND relname = 'store' AND attname = 'joined')
    SELECT EXISTS (TABLE store), current_setting('transaction_read_only')::boolean,
      current_setting('server_encoding'),
      CASE WHEN NOT has_schema_privilege((TABLE home), 'USAGE') THEN 'USAGE on schema perdure' ELSE (
        SELECT privilege || ' on perdure.' || relname FROM pg_class,
          unnest(CASE relkind WHEN 'S' THEN '{USAGE}' WHEN 'r'
                 THEN '{SELECT, INSERT, UPDATE, DELETE}'::text[] END) privilege
        WHERE relnamespace = (TABLE home) AND relowner = (TABLE store) AND NOT CASE relkind
          WHEN 'S' THEN has_sequence_privilege(oid, privilege)
          ELSE has_table_privilege(oid, privilege) END
        LIMIT 1) END)",
          {}, timeout)
      .read(0, found.installed, found.read_only, found.encoding, found.forbidden);
  return found;
}

}  // namespace

void prepare_schema(PGconn* connection, Duration timeout) {
  if (const int server = PQserverVersion(connection) / 10000; server < oldest_server) {
    fail(Errc::unsupported, "the server is PostgreSQL ", server, ", and perdure needs ",
         oldest_server, " or later");
  }
  Survey found = survey(connection, timeout);
  if (found.read_only) fail(Errc::unavailable, "the database is read-only, or is a standby");
  if (found.encoding != "UTF8") {
    fail(Errc::unsupported, "the database's encoding is ", found.encoding,
         ", and perdure needs UTF8");
  }
  if (!found.installed) {
    explaining(
        [&] {
          const bool own_transaction = PQtransactionStatus(connection) == PQTRANS_IDLE;
          execute(connection, install_statement(own_transaction), {}, timeout);
        },
        "cannot create perdure's tables");
    found = survey(connection, timeout);
  }
  if (!found.installed) {
    fail(Errc::unrecognized,
         "the schema perdure is not a store, and has something under a name that a store needs");
  }
  if (!found.forbidden.empty()) {
    fail(Errc::io, "permission denied: the role ", printable(PQuser(connection)),
         " lacks the privilege ", printable(found.forbidden));
  }

  int version = stored_version(connection, timeout);
  if (version == 1) {
    explaining([&] { upgrade(connection, timeout); },
               "cannot upgrade the store from schema version ", version, " to ", schema_version);
    version = stored_version(connection, timeout);
  }
  if (version != schema_version) {
    fail(Errc::unsupported, "the store has schema version ", version,
         ", and this perdure knows version ", schema_version,
         version > schema_version ? "; use a newer perdure" : "");
  }
}

}  // namespace perdure::detail::pg
