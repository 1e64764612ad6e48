# Four libraries, which share include/:   trace <- coroutines <- perdure -> store
foreach(name trace coroutines store perdure)
  perdure_library(${name})
  # A frame larger than the guard would otherwise step over it, into a neighbouring stack.
  target_compile_options(perdure_${name} PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:-fstack-clash-protection>)
endforeach()
set_target_properties(perdure_perdure PROPERTIES OUTPUT_NAME perdure)

# The part of perdure::coroutines that reads blocks' headers, which are ASan's red zones.
add_library(perdure_heaps OBJECT EXCLUDE_FROM_ALL)
perdure_own_code(perdure_heaps)
target_link_libraries(perdure_heaps PRIVATE perdure::trace)
target_compile_options(perdure_heaps PRIVATE -fno-sanitize=address)
target_sources(perdure_coroutines PRIVATE $<TARGET_OBJECTS:perdure_heaps>)

foreach(name trace heaps coroutines perdure)
  target_compile_options(perdure_${name} PRIVATE
    "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/outside/own_code.hpp\"")
endforeach()

foreach(part trace memory arch/${CMAKE_SYSTEM_PROCESSOR} outside process spans coroutine external
             check store values task schedule engine testing)
  add_subdirectory(${part})
endforeach()

# Only the headers of these two are used.
find_package(Boost CONFIG REQUIRED)
find_path(PERDURE_xxhash_INCLUDE_DIR xxhash.h)
if(NOT PERDURE_xxhash_INCLUDE_DIR)
  message(FATAL_ERROR "building perdure needs <xxhash.h>; on Debian, install libxxhash-dev")
endif()
target_include_directories(perdure_snapshot SYSTEM PRIVATE ${PERDURE_xxhash_INCLUDE_DIR})
target_include_directories(perdure_perdure SYSTEM PRIVATE ${PERDURE_xxhash_INCLUDE_DIR})

target_link_libraries(perdure_trace PUBLIC perdure::snapshot)
target_link_libraries(perdure_coroutines
  PUBLIC perdure::trace
  PRIVATE $<BUILD_INTERFACE:Boost::headers> perdure::boost_context)
target_link_libraries(perdure_store
  PUBLIC perdure::snapshot nlohmann_json::nlohmann_json
  PRIVATE $<BUILD_INTERFACE:Boost::headers> perdure::sqlite3)
target_link_libraries(perdure_perdure
  PUBLIC perdure::coroutines perdure::store
  PRIVATE $<BUILD_INTERFACE:Boost::headers> perdure::cctz)
