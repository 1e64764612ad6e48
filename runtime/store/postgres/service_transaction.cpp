#include <perdure/postgres.hpp>

#include <utility>

#include "runtime/store/payload.hpp"
#include "runtime/store/postgres/encoding.hpp"
#include "runtime/store/postgres/reading.hpp"
#include "runtime/store/postgres/schema.hpp"
#include "schema/base/json_text.hpp"
#include "schema/base/random_word.hpp"
#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

/// Returns whether the request changed anything.
bool request_on(PGconn* connection, Request request) {
  // The connection's own settings say how long its statements may take.
  constexpr Duration timeout = Duration::max();
  if (PQstatus(connection) != CONNECTION_OK) {
    fail(Errc::unavailable, "the service's PostgreSQL connection is not open");
  }
  prepare_schema(connection, timeout);

  Batch batch{.now = std::chrono::floor<Duration>(std::chrono::system_clock::now())};
  batch.requests.push_back(std::move(request));
  EncodedBatch encoded{batch};
  encoded.args["version"] = schema_version;
  encoded.args["now"] = unix_us(batch.now);
  const Rows rows = execute(connection, "SELECT perdure.answer_service($1::text::jsonb, $2::bytea)",
                            {ascii_json(encoded.args), encoded.blob}, timeout);
  const Reply reply = decode_reply(
      batch.requests.front(), Json::parse(rows.bytes(0, 0)).at(0),
      [&] { return execute(connection, definitions_query, {}, timeout).column<std::string>(); });
  if (reply.error) throw Error{*reply.error};
  return reply.changed;
}

}  // namespace

}  // namespace perdure::detail::pg

namespace perdure {

bool PostgresTransaction::submit_json(const SubmitOptions& options, std::string_view name,
                                      std::string_view id, std::string input) {
  detail::Submission submission{.id = std::string{id},
                                .name = std::string{name},
                                .input = std::move(input),
                                .cookie = detail::new_cookie(),
                                .options = options};
  detail::check_submission(submission);
  detail::check_payload(submission.input);
  return detail::pg::request_on(connection_, std::move(submission));
}

void PostgresTransaction::signal_json(std::string_view id, std::string_view name,
                                      std::string payload, const SignalOptions& options) {
  detail::Signal signal{std::string{id}, std::string{name}, std::move(payload),
                        options.idempotency_key};
  detail::check_signal(signal);
  detail::check_payload(signal.payload);
  detail::pg::request_on(connection_, std::move(signal));
}

}  // namespace perdure
