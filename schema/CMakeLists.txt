find_program(PERDURE_PROTOC protoc REQUIRED)

set(generated_dir ${PROJECT_BINARY_DIR}/generated)
set(protos coroutine/v1/coroutine perdure/v1/snapshot perdure/v1/types perdure/v1/safety
  perdure/v1/c_library_use perdure/v1/library_use perdure/v1/variable_use perdure/v1/task)
foreach(proto IN LISTS protos)
  list(APPEND proto_files ${CMAKE_CURRENT_SOURCE_DIR}/proto/${proto}.proto)
  list(APPEND generated ${generated_dir}/${proto}.pb.cc ${generated_dir}/${proto}.pb.h)
endforeach()
file(MAKE_DIRECTORY ${generated_dir})
add_custom_command(OUTPUT ${generated}
  COMMAND ${PERDURE_PROTOC} -I${CMAKE_CURRENT_SOURCE_DIR}/proto --cpp_out=${generated_dir}
          ${proto_files}
  DEPENDS ${proto_files}
  COMMENT "Generating the Protobuf messages")
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS -w)
add_custom_target(perdure_generate DEPENDS ${generated})

perdure_library(schema trace_types.cpp ${generated})
add_subdirectory(base)
add_dependencies(perdure_schema perdure_generate)
target_include_directories(perdure_schema SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_dir}>)
target_link_libraries(perdure_schema PUBLIC perdure::protobuf perdure::zlib Threads::Threads)
