find_package(fmt REQUIRED)

add_library(perdure_bench_table STATIC table.cpp)
perdure_own_code(perdure_bench_table)
target_link_libraries(perdure_bench_table PUBLIC fmt::fmt)

# The tests' temporary folders, child processes and PostgreSQL servers.
add_library(perdure_bench_support STATIC
  ../tests/support/files.cpp ../tests/support/postgres.cpp ../tests/support/process.cpp)
perdure_own_code(perdure_bench_support)
target_compile_definitions(perdure_bench_support PRIVATE
  PERDURE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PERDURE_BUILD_DIR="${PROJECT_BINARY_DIR}")

# Declares bin/bench-<name> from <name>.cpp or <name>/*.cpp, linked with the targets that follow.
function(perdure_benchmark name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}.cpp ${name}/*.cpp)
  add_executable(bench-${name} ${sources})
  perdure_own_code(bench-${name})
  target_link_libraries(bench-${name} PRIVATE perdure_bench_table ${ARGN})
endfunction()

if(PERDURE_TOOLS)
  find_package(nlohmann_json REQUIRED)
  perdure_benchmark(kernel perdure_gpu_trials)
  perdure_benchmark(replay perdure::replay perdure_gpu_reference perdure_bench_support
    nlohmann_json::nlohmann_json)
  add_dependencies(bench-replay perdure_cli)

  perdure_benchmark(recording perdure::perdure perdure::replay perdure_bench_support)
  perdure_pin(bench-recording)
  add_subdirectory(recording/references)
endif()

find_package(cereal REQUIRED)
perdure_benchmark(runtime
  perdure::perdure perdure_bench_support cereal::cereal perdure::boost_context perdure::lz4)
perdure_pin(bench-runtime)

add_executable(large-state large_state.cpp)
perdure_own_code(large-state)
target_link_libraries(large-state PRIVATE perdure::perdure)
perdure_pin(large-state)

add_library(perdure_bench_ground STATIC ground.cpp)
perdure_own_code(perdure_bench_ground)
target_link_libraries(perdure_bench_ground PUBLIC
  perdure_bench_support perdure_bench_table perdure::postgres perdure::sqlite3)

perdure_benchmark(store perdure_bench_ground)

_perdure_import(boost_fiber libboost_fiber.a boost/fiber/fiber.hpp libboost-fiber-dev)
perdure_benchmark(tasks perdure_bench_ground perdure::boost_fiber perdure::boost_context)
perdure_pin(bench-tasks)

perdure_benchmark(peers perdure_bench_ground)
perdure_pin(bench-peers)
