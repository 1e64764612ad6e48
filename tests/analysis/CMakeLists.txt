if(NOT PERDURE_TOOLS)
  return()
endif()
find_package(nlohmann_json REQUIRED)

add_executable(leaking-program leaking_program.cpp)
perdure_own_code(leaking-program)
target_link_libraries(leaking-program PRIVATE perdure::perdure)
perdure_pin(leaking-program)

perdure_test(analysis_tests allocs_test.cpp export_test.cpp ledger_test.cpp steps_test.cpp
  LIBRARIES perdure::replay nlohmann_json::nlohmann_json)
add_dependencies(analysis_tests perdure_cli leaking-program)
