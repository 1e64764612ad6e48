if(NOT PERDURE_TOOLS)
  return()
endif()
find_package(nlohmann_json REQUIRED)

perdure_test(replay_tests command_test.cpp page_test.cpp report_test.cpp
  LIBRARIES perdure::replay nlohmann_json::nlohmann_json)
add_dependencies(replay_tests perdure_cli)

find_package(fmt REQUIRED)
target_sources(replay_tests PRIVATE trace_command_test.cpp ${PERDURE_SOURCE_DIR}/cli/common/human_time.cpp)
target_link_libraries(replay_tests PRIVATE perdure::cctz fmt::fmt)
