#include "snapshot/program/effects/static_libraries.hpp"

#include <algorithm>

namespace perdure::detail {
namespace {

enum class StateAccess : std::uint8_t {
  reads,    ///< It reads the variables, and what they own.
  changes,  ///< It may read and write those.
  /// The same, for some of their bytes and nothing that those lead to.
  changes_bytes,
  /// The same, for all that the word at the start of those bytes leads to.
  changes_through,
};

struct StateRule {
  /// As for `is_among`.
  std::string_view functions;
  StateAccess access;
  /// With a space after each.
  std::string_view variables;
  /// From the start of the variable.
  Range bytes{};
  /// A small program is linked without these variables, and so has no way to change them.
  bool is_optional = false;
};

constexpr std::string_view openmp_calls = "GOMP_* omp_get_* omp_set_* omp_in_* ";
constexpr std::string_view spdlog_calls = "_ZN6spdlog* _ZNK6spdlog* ";
constexpr std::string_view spdlog_registry =
    "_ZZN6spdlog7details8registry8instanceEvE10s_instance ";

/// A function has the effects of every rule that names it.
constexpr std::array state_rules{
    // Connections may share a database in memory, and a pragma sets the two folders.
    StateRule{"sqlite3_* ", StateAccess::changes,
              "sqlite3SharedCacheList memdb_g sqlite3Autoext sqlite3_temp_directory "
              "sqlite3_data_directory "},
    StateRule{"sqlite3_* ", StateAccess::reads, "sqlite3Config mem0 vfsList "},
    StateRule{"sqlite3_config sqlite3_enable_shared_cache sqlite3_test_control ",
              StateAccess::changes, "sqlite3Config "},
    StateRule{"sqlite3_*_heap_limit* ", StateAccess::changes, "mem0 "},
    StateRule{"sqlite3_vfs_*register ", StateAccess::changes, "vfsList "},

    // A thread's team and shared loop are null again when its parallel region ends.
    StateRule{openmp_calls, StateAccess::changes_bytes, "gomp_tls_data ", {16, 32}},
    StateRule{openmp_calls, StateAccess::reads, "gomp_tls_data gomp_global_icv "},
    StateRule{"GOMP_critical_start ", StateAccess::changes, "default_lock "},
    StateRule{"omp_set_num_threads* omp_set_dynamic* omp_set_nested* omp_set_schedule* "
              "omp_set_max_active_levels* omp_set_default_* ",
              StateAccess::changes, "gomp_tls_data gomp_global_icv "},
    StateRule{"omp_set_num_teams* omp_set_teams_* ", StateAccess::changes,
              "gomp_nteams_var gomp_teams_thread_limit_var "},

    StateRule{"fftw_* fftwf_* fftwl_* ", StateAccess::reads, "plnr "},
    StateRule{"fftw*_wisdom* fftw*_set_timelimit fftw*threads ", StateAccess::changes, "plnr "},

    StateRule{"mpfr_* ",
              StateAccess::changes,
              "__gmpfr_emin __gmpfr_emax __gmpfr_default_fp_bit_precision "
              "__gmpfr_default_rounding_mode __gmp_allocate_func ",
              {},
              true},
    StateRule{"mpfr_*flow_p mpfr_*flag_p mpfr_divby0_p mpfr_flags_save mpfr_flags_test ",
              StateAccess::changes, "__gmpfr_flags "},

    // It has no variables, and a great deal of code.
    StateRule{"ZSTD_* ", StateAccess::reads, ""},

    // The registry has three mutexes, the table of loggers, and then the settings.
    StateRule{spdlog_calls, StateAccess::changes_bytes, spdlog_registry, {120, 336}},
    StateRule{spdlog_calls, StateAccess::changes_through, spdlog_registry, {136, 144}},
};

bool matches_pattern(std::string_view name, std::string_view pattern) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return name == pattern;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  const std::string_view rest = pattern.substr(star + 1);
  for (std::size_t at = star; !rest.empty() && at <= name.size(); ++at) {
    if (matches_pattern(name.substr(at), rest)) return true;
  }
  return rest.empty();
}

/// Removes the first word of `list`, and its space.
std::string_view take_word(std::string_view& list) {
  const std::string_view word = list.substr(0, list.find(' '));
  list.remove_prefix(word.size() + 1);
  return word;
}

void add_effects(const StateRule& rule, Range variable, std::vector<Effect>& effects) {
  using Kind = Effect::Kind;
  const Range part{variable.begin + rule.bytes.begin,
                   std::min(variable.begin + rule.bytes.end, variable.end)};
  if (part.end < part.begin) return;
  const auto size = static_cast<std::uint8_t>(part.size());
  const Origin content{.root = part.begin, .depth = 1, .size = size};
  switch (rule.access) {
    case StateAccess::reads:
      for (std::uint8_t depth = 1; depth <= Origin::max_depth; ++depth) {
        effects.push_back({.value = {.root = variable.begin, .depth = depth}, .kind = Kind::use});
      }
      break;
    case StateAccess::changes:
      effects.push_back({.value = {.root = variable.begin}, .kind = Kind::escape});
      break;
    case StateAccess::changes_bytes:
      effects.push_back({.value = {.root = part.begin}, .kind = Kind::write, .size = size});
      effects.push_back({.value = content, .kind = Kind::use});
      break;
    case StateAccess::changes_through:
      effects.push_back({.value = content, .kind = Kind::escape});
      break;
  }
}

}  // namespace

bool is_among(std::string_view name, std::string_view patterns) {
  while (!patterns.empty()) {
    if (matches_pattern(name, take_word(patterns))) return true;
  }
  return false;
}

std::optional<std::vector<Effect>> StaticLibraries::effects_of(std::string_view function) {
  // An extension's entry point is the program's own code, and a device keeps what it is given.
  if (is_among(function, "sqlite3_*_init GOMP_target* GOMP_offload* ")) return std::nullopt;
  std::vector<Effect> effects;
  bool is_known = false;
  for (const StateRule& rule : state_rules) {
    if (!is_among(function, rule.functions)) continue;
    is_known = true;
    for (std::string_view names = rule.variables; !names.empty();) {
      const std::vector<Range>& variables = variables_named(take_word(names));
      if (variables.empty() && !rule.is_optional) return std::nullopt;
      for (const Range variable : variables) add_effects(rule, variable, effects);
    }
  }
  if (!is_known) return std::nullopt;
  return effects;
}

const std::vector<Range>& StaticLibraries::variables_named(std::string_view name) {
  const auto [entry, is_new] = variables_.try_emplace(name);
  for (const Symbol& symbol : is_new ? symbols_.all() : std::span<const Symbol>{}) {
    // Link-time optimization gives a private name a suffix.
    if (symbol.name.starts_with(name) && symbol.name.substr(0, symbol.name.find('.')) == name)
      entry->second.push_back(symbol.memory);
  }
  return entry->second;
}

}  // namespace perdure::detail
