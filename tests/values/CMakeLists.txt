set(messages old.pb.cc new.pb.cc)
add_custom_command(OUTPUT ${messages} old.pb.h new.pb.h
  COMMAND ${PERDURE_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=. old.proto new.proto
  DEPENDS old.proto new.proto)
add_library(test-messages STATIC ${messages})
target_compile_options(test-messages PRIVATE -g -O0)
target_include_directories(test-messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(test-messages PUBLIC perdure::protobuf)

perdure_test(values_test arguments_test.cpp children_test.cpp messages_test.cpp round_trip_test.cpp
  LIBRARIES perdure::postgres test-messages)
perdure_pin(values_test)
if(PERDURE_TOOLS)
  add_dependencies(values_test perdure_cli)
endif()
