find_package(benchmark REQUIRED)

# Declares bin/bench-<name> from <name>.cpp, linked with the targets that follow.
function(perdure_benchmark name)
  add_executable(bench-${name} ${name}.cpp)
  perdure_own_code(bench-${name})
  target_link_libraries(bench-${name} PRIVATE benchmark::benchmark ${ARGN})
endfunction()

if(PERDURE_TOOLS)
  perdure_benchmark(kernel perdure_gpu_reference)
  perdure_benchmark(replay perdure::perdure)
  add_dependencies(bench-replay perdure_cli)
endif()

perdure_benchmark(runtime perdure::perdure perdure::boost_context perdure::lz4)
perdure_pin(bench-runtime)

add_executable(large-state large_state.cpp)
perdure_own_code(large-state)
target_link_libraries(large-state PRIVATE perdure::perdure)
perdure_pin(large-state)

add_executable(store-speed EXCLUDE_FROM_ALL store.cpp
  ../tests/support/files.cpp ../tests/support/postgres.cpp)
perdure_own_code(store-speed)
target_compile_definitions(store-speed PRIVATE
  PERDURE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PERDURE_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(store-speed PRIVATE perdure::postgres perdure::sqlite3)

add_executable(tasks-speed EXCLUDE_FROM_ALL tasks.cpp
  ../tests/support/files.cpp ../tests/support/postgres.cpp)
perdure_own_code(tasks-speed)
target_compile_definitions(tasks-speed PRIVATE
  PERDURE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PERDURE_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(tasks-speed PRIVATE perdure::postgres perdure::sqlite3)
perdure_pin(tasks-speed)
