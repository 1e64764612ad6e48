perdure_library(perdure)
set_target_properties(perdure_perdure PROPERTIES OUTPUT_NAME perdure)
foreach(part coroutine engine external memory schedule spans store task testing trace values)
  add_subdirectory(${part})
endforeach()
# Only the headers of these two are used.
find_package(Boost CONFIG REQUIRED)
find_path(PERDURE_xxhash_INCLUDE_DIR xxhash.h)
if(NOT PERDURE_xxhash_INCLUDE_DIR)
  message(FATAL_ERROR "building perdure needs <xxhash.h>; on Debian, install libxxhash-dev")
endif()
target_include_directories(perdure_perdure SYSTEM PRIVATE ${PERDURE_xxhash_INCLUDE_DIR})
target_link_libraries(perdure_perdure
  PUBLIC perdure::snapshot nlohmann_json::nlohmann_json
  PRIVATE $<BUILD_INTERFACE:Boost::headers> perdure::cctz perdure::sqlite3)
# A frame larger than the guard would otherwise step over it, into a neighbouring stack.
target_compile_options(perdure_perdure PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:-fstack-clash-protection>)
