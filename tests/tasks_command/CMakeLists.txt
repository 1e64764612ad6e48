if(NOT PERDURE_TOOLS)
  return()
endif()

perdure_test(tasks_command_tests
  control_test.cpp export_test.cpp history_test.cpp show_test.cpp stage.cpp submit_test.cpp
  usage_test.cpp worker_test.cpp
  LIBRARIES perdure::perdure perdure::postgres)
add_dependencies(tasks_command_tests perdure_cli)

add_executable(approval-worker approval_worker.cpp)
perdure_own_code(approval-worker)
target_compile_options(approval-worker PRIVATE -O0)
target_link_libraries(approval-worker PRIVATE perdure::perdure perdure::postgres)
perdure_pin(approval-worker)
add_dependencies(tasks_command_tests approval-worker)
