find_package(fmt REQUIRED)
_perdure_import(babeltrace2 babeltrace2 babeltrace2/babeltrace.h libbabeltrace2-dev)

set(messages ${PROJECT_BINARY_DIR}/generated/replay/trace/conversion.pb)
add_custom_command(OUTPUT ${messages}.cc ${messages}.h
  COMMAND ${PERDURE_PROTOC} -I${PROJECT_SOURCE_DIR} --cpp_out=${PROJECT_BINARY_DIR}/generated
          ${CMAKE_CURRENT_SOURCE_DIR}/trace/conversion.proto
  DEPENDS trace/conversion.proto)
set_source_files_properties(${messages}.cc PROPERTIES COMPILE_OPTIONS -w)
add_custom_target(perdure_generate_conversion DEPENDS ${messages}.cc)
add_dependencies(perdure_generate perdure_generate_conversion)

perdure_library(replay
  ${messages}.cc
  replay.cpp
  sha256.cpp
  source/covering_grid.cpp
  source/event_file.cpp
  source/record_file.cpp
  text/text_layout.cpp)
target_link_libraries(perdure_replay
  PUBLIC perdure::perdure perdure::gpu
  PRIVATE perdure::babeltrace2 fmt::fmt OpenSSL::Crypto $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_subdirectory(analysis)
add_subdirectory(report)
add_subdirectory(trace)
