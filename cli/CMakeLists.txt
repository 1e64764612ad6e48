find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(query)
add_subdirectory(tasks)

# The fuzzers check this output too.
add_library(perdure_cli_inspect STATIC inspect/json.cpp inspect/text.cpp)
perdure_own_code(perdure_cli_inspect)
target_link_libraries(perdure_cli_inspect PUBLIC perdure_inspect PRIVATE perdure::replay fmt::fmt)

add_executable(perdure_cli
  common/human_time.cpp common/output.cpp common/progress.cpp
  inspect/command.cpp
  replay/command.cpp
  trace/allocs.cpp trace/allocs_json.cpp trace/allocs_text.cpp trace/command.cpp trace/export.cpp
  trace/info.cpp trace/output.cpp trace/print.cpp trace/steps.cpp trace/steps_timeline.cpp)
perdure_own_code(perdure_cli)
set_target_properties(perdure_cli PROPERTIES OUTPUT_NAME perdure)
target_link_libraries(perdure_cli PRIVATE
  perdure_cli_tasks perdure_cli_inspect perdure::replay perdure::snapshot
  perdure::cctz CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

# CLI11 is slow to compile, so the files that include it are one unit, which is not optimized.
add_library(perdure_cli_arguments OBJECT
  main.cpp inspect/arguments.cpp replay/arguments.cpp tasks/arguments.cpp trace/arguments.cpp)
perdure_own_code(perdure_cli_arguments)
cmake_language(DEFER CALL set_property TARGET perdure_cli_arguments PROPERTY UNITY_BUILD_MODE BATCH)
target_compile_options(perdure_cli_arguments PRIVATE -O0)
target_compile_definitions(perdure_cli_arguments PRIVATE PERDURE_VERSION="${PROJECT_VERSION}")
target_link_libraries(perdure_cli_arguments PRIVATE perdure::perdure perdure::replay CLI11::CLI11)
target_sources(perdure_cli PRIVATE $<TARGET_OBJECTS:perdure_cli_arguments>)
