#include "runtime/store/postgres/appending.hpp"

#include <boost/algorithm/hex.hpp>

#include <array>
#include <map>

#include "schema/base/text.hpp"

namespace perdure::detail::pg {

namespace {

/// Past this, spelling the payloads out costs more than this way saves.
constexpr std::size_t max_spelled_bytes = 256 * 1024;

/// An array in a statement's text. Users' bytes go in as hex digits, so they need no quoting.
class ArrayLiteral {
 public:
  void add(std::int64_t number) { next() += std::to_string(number); }
  void add(std::string_view bytes) {
    boost::algorithm::hex(bytes.begin(), bytes.end(), std::back_inserter(next() += R"(\\x)"));
  }
  [[nodiscard]] std::string text() const { return ",$${" + elements_ + "}$$"; }

 private:
  std::string& next() { return elements_.empty() ? elements_ : elements_ += ','; }

  std::string elements_;
};

}  // namespace

std::optional<std::string> append_statement(const Batch& batch, std::int64_t number,
                                            const Session& session, const Membership& member) {
  if (!batch.requests.empty()) return std::nullopt;
  std::array<ArrayLiteral, 9> arrays;
  auto& [keys, generations, tasks, positions, sequences, times, kinds, names, payloads] = arrays;
  std::map<Lease, std::optional<std::uint64_t>> lengths;
  std::size_t bytes = 0;
  for (const TaskWrite& write : batch.writes) {
    if (!write.only_appends()) return std::nullopt;
    const auto task = static_cast<std::int64_t>(write.lease.task);
    const auto [known, is_new] = lengths.emplace(write.lease, member.journal_length(write.lease));
    std::optional<std::uint64_t>& length = known->second;
    if (!length) return std::nullopt;
    if (is_new) {
      keys.add(task);
      generations.add(clamped(write.lease.generation));
    }
    for (const Entry& entry : write.entries) {
      bytes += entry.name.size() + entry.payload.size();
      if (entry.position != (*length)++ || bytes > max_spelled_bytes) return std::nullopt;
      tasks.add(task);
      positions.add(clamped(entry.position));
      sequences.add(clamped(entry.sequence));
      times.add(unix_us(entry.at));
      kinds.add(static_cast<std::int64_t>(entry.kind));
      names.add(entry.name);
      payloads.add(entry.payload);
    }
  }
  std::string statement =
      concat("SELECT perdure.append(", session.id, ',', session.epoch, ',', session.acknowledged,
             ',', number, batch.sync ? ",true" : ",false");
  for (const ArrayLiteral& array : arrays) statement += array.text();
  return statement + ')';
}

}  // namespace perdure::detail::pg
