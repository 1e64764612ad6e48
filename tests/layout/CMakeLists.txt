add_test(NAME "the includes between folders point one way"
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/arrows.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
