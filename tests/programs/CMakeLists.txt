# The programs that tests run as separate processes. This folder is built twice: as part of the
# project, and by the other compiler as an outside project on the installed package.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(perdure_test_programs CXX)
  find_package(perdure REQUIRED)
else()
  set(PROGRAMS_DIR ${PROJECT_BINARY_DIR}/programs)
endif()
set(programs_source_dir ${CMAKE_CURRENT_SOURCE_DIR})

# Declares the executable <PROGRAMS_DIR>/<compiler>/<name> from the sources that follow, unpinned.
function(perdure_plain_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE perdure::perdure)
  target_include_directories(${name} PRIVATE ${programs_source_dir})
  target_compile_options(${name} PRIVATE -Wall -Wextra -Werror -fstack-protector-strong)
  set_target_properties(${name} PROPERTIES
    CXX_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROGRAMS_DIR}/${CMAKE_CXX_COMPILER_ID})
endfunction()

# Declares <name>-O0 and <name>-O2, pinned: perdure_program(<name> <sources>... [LIBRARIES ...]).
function(perdure_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  foreach(level O0 O2)
    perdure_plain_program(${name}-${level} ${arg_UNPARSED_ARGUMENTS})
    # Their frames and machine code are the input of the tests, and a sanitizer would rearrange both.
    target_compile_options(${name}-${level} PRIVATE -${level} -fno-sanitize=all)
    target_link_libraries(${name}-${level} PRIVATE ${arg_LIBRARIES})
    perdure_pin(${name}-${level})
  endforeach()
endfunction()

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group IN LISTS groups)
  cmake_path(GET group PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
