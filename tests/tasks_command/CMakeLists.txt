if(NOT PERDURE_TOOLS)
  return()
endif()

perdure_test(tasks_command_tests
  control_test.cpp export_test.cpp history_test.cpp show_test.cpp stage.cpp submit_test.cpp
  usage_test.cpp
  LIBRARIES perdure::perdure perdure::postgres)
add_dependencies(tasks_command_tests perdure_cli)
