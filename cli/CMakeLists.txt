find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)

add_executable(perdure_cli
  human_time.cpp
  inspect_command.cpp
  inspect_json.cpp
  inspect_text.cpp
  main.cpp
  output.cpp
  progress.cpp
  replay_command.cpp)
perdure_own_code(perdure_cli)
set_target_properties(perdure_cli PROPERTIES OUTPUT_NAME perdure)
target_link_libraries(perdure_cli PRIVATE
  perdure_inspect perdure::replay perdure::snapshot
  perdure::cctz CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(perdure_cli PRIVATE PERDURE_VERSION="${PROJECT_VERSION}")
# Parsing arguments needs no optimizing, and CLI11 is slow to optimize.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
install(TARGETS perdure_cli)
