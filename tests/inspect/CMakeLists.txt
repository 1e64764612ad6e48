if(NOT PERDURE_TOOLS)
  return()
endif()
find_package(nlohmann_json REQUIRED)

perdure_test(inspect_tests go_test.cpp snapshot_test.cpp
  LIBRARIES perdure_inspect nlohmann_json::nlohmann_json)
add_dependencies(inspect_tests perdure_cli)
