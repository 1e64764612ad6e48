# Installs the libraries into the build folder, and builds tests/programs on that package with Clang
# if this build uses GCC, and the other way round.

include(ExternalProject)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  find_program(PERDURE_OTHER_COMPILER clang++ REQUIRED)
else()
  find_program(PERDURE_OTHER_COMPILER g++ REQUIRED)
endif()

set(PERDURE_OTHER_LINKER_FLAGS "" CACHE STRING "How it links the runtime of this build's sanitizer")

set(prefix ${PROJECT_BINARY_DIR}/prefix)
add_custom_target(perdure_stage
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix} > stage.log
  COMMENT "Installing into ${prefix}")
add_dependencies(perdure_stage perdure_perdure perdure_postgres perdure_cli)

ExternalProject_Add(other_compiler_programs
  DEPENDS perdure_stage
  SOURCE_DIR ${CMAKE_CURRENT_LIST_DIR}
  PREFIX ${PROJECT_BINARY_DIR}/other-compiler
  BINARY_DIR ${PROJECT_BINARY_DIR}/other-compiler/build
  CMAKE_ARGS -DCMAKE_CXX_COMPILER=${PERDURE_OTHER_COMPILER} -DCMAKE_PREFIX_PATH=${prefix}
             -DPROGRAMS_DIR=${PROJECT_BINARY_DIR}/programs
             "-DCMAKE_EXE_LINKER_FLAGS=${PERDURE_OTHER_LINKER_FLAGS}"
  BUILD_ALWAYS ON
  USES_TERMINAL_BUILD ON
  INSTALL_COMMAND "")
