# bin/fuzz-NAME, which the `fuzz` preset builds. The tests only compile the files here.

add_library(perdure_fuzz_mutators OBJECT mutators.cpp)
perdure_own_code(perdure_fuzz_mutators)
target_link_libraries(perdure_fuzz_mutators PRIVATE perdure::schema)
if(NOT PERDURE_FUZZERS)
  target_sources(perdure_fuzz_mutators PRIVATE entry.cpp)
  target_compile_options(perdure_fuzz_mutators PRIVATE -O0)
  target_compile_definitions(perdure_fuzz_mutators PRIVATE FUZZ_TARGET=trace FUZZ_MUTATOR=mutate_trace)
  return()
endif()

find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

# The fuzzers take the folders that hold parsers, and the linker drops what those have besides. The
# whole runtime would take long to instrument, and would replace the sanitizer's `operator new`.
foreach(library perdure_snapshot perdure_inspect perdure_store perdure_perdure
                perdure_replay perdure_cli_inspect)
  get_target_property(folder ${library} SOURCE_DIR)
  get_target_property(sources ${library} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder})
    list(APPEND parsers ${source})
  endforeach()
  list(APPEND includes $<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>)
endforeach()
list(FILTER parsers INCLUDE REGEX
  "/(format|inspect|go|types|values|store|schedule|replay/trace)/[^/]*$|/(snapshot|call_plan|names|text_layout).cpp$")

add_library(perdure_fuzzed STATIC ${parsers} ${fuzz_targets} ${PROJECT_SOURCE_DIR}/tests/support/files.cpp)
perdure_own_code(perdure_fuzzed)
target_include_directories(perdure_fuzzed PRIVATE ${includes})
target_compile_definitions(perdure_fuzzed PRIVATE
  PERDURE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PERDURE_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_compile_options(perdure_fuzzed PRIVATE -fsanitize=fuzzer-no-link)
target_link_libraries(perdure_fuzzed PRIVATE
  perdure::schema perdure::lz4 perdure::cctz perdure::babeltrace2 fmt::fmt OpenSSL::Crypto)

add_custom_target(fuzzers)

# perdure_fuzzer(<function of targets.hpp> [<function of mutators.hpp>])
function(perdure_fuzzer name)
  add_executable(fuzz-${name} entry.cpp)
  perdure_own_code(fuzz-${name})
  list(TRANSFORM ARGN PREPEND FUZZ_MUTATOR=)
  target_compile_definitions(fuzz-${name} PRIVATE FUZZ_TARGET=${name} ${ARGN})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer -fuse-ld=lld LINKER:--gc-sections)
  target_link_libraries(fuzz-${name} PRIVATE perdure_fuzzed perdure_fuzz_mutators)
  add_dependencies(fuzzers fuzz-${name})
endfunction()

perdure_fuzzer(snapshot mutate_message)
perdure_fuzzer(go_state mutate_message)
perdure_fuzzer(trace mutate_trace)
perdure_fuzzer(history)
perdure_fuzzer(cron)
