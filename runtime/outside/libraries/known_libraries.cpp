#include "runtime/outside/libraries/known_libraries.hpp"

#include <algorithm>
#include <span>

namespace perdure::detail {
namespace {

constexpr auto platform = KnownLibrary::Kind::system;
constexpr auto calculator = KnownLibrary::Kind::calculator;
constexpr auto pool = KnownLibrary::Kind::pool;
constexpr auto direct = KnownLibrary::Kind::direct;
constexpr auto logger = KnownLibrary::Kind::logger;

constexpr auto known_libraries = std::to_array<KnownLibrary>({
    {"ld-linux", platform},
    {"linux-vdso.", platform},
    {"libc.so", platform},
    {"libm.so", platform},
    {"libmvec.so", platform},
    {"libdl.so", platform},
    {"librt.so", platform},
    {"libpthread.so", platform},
    {"libresolv.so", platform},
    {"libnss_", platform},
    {"libstdc++.so", platform},
    {"libgcc_s.so", platform},
    {"libatomic.so", platform},
    {"libasan.so", platform},
    {"libtsan.so", platform},
    {"libubsan.so", platform},
    {"libclang_rt.", platform},
    {"vgpreload_", platform},
    {"libjemalloc.", platform},
    {"libtcmalloc", platform},
    {"libmimalloc", platform},
    {"libcuda.so", platform},

    {"libgomp.so", calculator, {"omp_set_num_t", "omp_set_dyn", "omp_set_max", "omp_set_sched"}},
    {"libomp.so", calculator, {"omp_set_num_t", "omp_set_dyn", "omp_set_max", "omp_set_sched"}},
    {"libtbb", pool, {"global_control"}},
    {"libblas.so", calculator, {"set_num_threads"}},
    {"libcblas.so", calculator, {"set_num_threads"}},
    {"liblapack.so", calculator, {"set_num_threads"}},
    {"libopenblas", calculator, {"set_num_threads"}},
    {"libabsl_", pool, {"Set", "Register", "Enable", "FlagImpl5Write"}},
    {"libcctz.so", calculator},
    {"libsqlite3.so", calculator, {"sqlite3_config", "heap_limit", "auto_extension"}, true},
    {"libcrypto.so", pool, {"PROVIDER_load", "set_default", "OBJ_create"}, true},
    {"liblz4.so", calculator, {}, true},
    {"libdw.so", calculator, {}, true},
    {"libelf.so", calculator, {}, true},

    {"libz.so", calculator},
    {"libZydis.so", calculator},
    {"libZycore.so", calculator},

    {"libfftw3", direct, {"_set_", "_import_", "_forget_", "threads"}, false, {"_export_wisdom"}},
    {"libmpfr.so",
     direct,
     {"_set_default", "_set_emin", "_set_emax", "_random2"},
     false,
     {"flow_p", "flag_p", "_divby0_p", "_flags_test", "_flags_save"}},
    {"libhdf5.so", KnownLibrary::Kind::hdf5},
    {"libhdf5_serial.so", KnownLibrary::Kind::hdf5},

    {"libspdlog.so", logger, {"set_", "register_logger", "initialize_logger"}},
});

bool has_any_part(std::string_view name, std::span<const std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) {
    return !part.empty() && name.find(part) != std::string_view::npos;
  });
}

}  // namespace

bool KnownLibrary::is_setter(std::string_view function) const {
  return has_any_part(function, setters);
}

bool KnownLibrary::is_reader(std::string_view function) const {
  return has_any_part(function, readers);
}

const KnownLibrary* known_library(std::string_view name) {
  const auto* found = std::ranges::find_if(
      known_libraries, [&](const KnownLibrary& known) { return name.starts_with(known.prefix); });
  return found == known_libraries.end() ? nullptr : found;
}

}  // namespace perdure::detail
