# Programs on real libraries. run.sh builds all of them as an outside project on the installed
# package. As part of the project this folder has a sample, and the rest only for clang-tidy.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(perdure_libraries CXX)
  find_package(perdure REQUIRED)
else()
  add_compile_options(-O2)
endif()

find_program(PERDURE_protoc protoc REQUIRED)
set(survey ${CMAKE_CURRENT_BINARY_DIR}/survey.pb)
add_custom_command(OUTPUT ${survey}.cc ${survey}.h DEPENDS programs/survey.proto
  COMMAND ${PERDURE_protoc} --cpp_out=. -I ${CMAKE_CURRENT_SOURCE_DIR}/programs survey.proto)
add_custom_target(library-messages DEPENDS ${survey}.h)

# Each file is compiled once, with the options that perdure_pin gives an executable's own files.
function(library_objects name)
  add_library(objects-${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(objects-${name} PRIVATE perdure::coroutines)
  target_include_directories(objects-${name} PRIVATE .)
  target_include_directories(objects-${name} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(objects-${name} PRIVATE -Wall -Wextra -g $<$<BOOL:${PERDURE_WERROR}>:-Werror>
    $<IF:$<CXX_COMPILER_ID:GNU>,-femit-class-debug-always,-fstandalone-debug>)
  set_target_properties(objects-${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

library_objects(main main.cpp)
target_compile_options(objects-main PRIVATE -O0)
foreach(name abseil boost c_library eigen gmp gsl_fftw hdf5 json logging lua openmp protobuf sqlite
             flags_and_wisdom spdlog_headers standard variables zlib zstd)
  library_objects(${name} programs/${name}.cpp)
endforeach()
target_sources(objects-protobuf PRIVATE ${survey}.cc)
add_dependencies(objects-protobuf library-messages)
target_compile_options(objects-openmp PRIVATE -fopenmp)
target_compile_definitions(objects-logging PRIVATE
  SPDLOG_SHARED_LIB SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL FMT_SHARED)
target_compile_definitions(objects-spdlog_headers PRIVATE SPDLOG_FMT_EXTERNAL FMT_SHARED)

# library_executable(<name> PROGRAMS <files>... [LIBRARIES <names>...] [ALSO <link items>...])
# The LIBRARIES are linked from their archives if the name ends in -static.
function(library_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PROGRAMS;LIBRARIES;ALSO")
  list(TRANSFORM arg_PROGRAMS PREPEND objects-)
  if(name MATCHES "-static$")
    list(TRANSFORM arg_LIBRARIES REPLACE "(.+)" "-l:lib\\1.a")
  endif()
  add_executable(${name})
  target_link_libraries(${name} PRIVATE
    objects-main ${arg_PROGRAMS} ${arg_LIBRARIES} ${arg_ALSO} perdure::coroutines)
  perdure_pin(${name})
endfunction()

if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  # A sanitizer replaces the parts of the C library that these programs are about.
  return()
elseif(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  foreach(link shared static)
    library_executable(libraries-${link} PROGRAMS variables c_library zlib LIBRARIES z)
  endforeach()
  add_test(NAME "programs on globals, the C library and zlib are right or refused"
    COMMAND libraries-shared)
  add_test(NAME "programs on a static zlib are right or refused" COMMAND libraries-static zlib)
  return()
endif()

set(abseil raw_hash_set hashtablez_sampler hash city low_level_hash str_format_internal time
  time_zone strings strings_internal int128 throw_delegate exponential_biased synchronization
  graphcycles_internal stacktrace symbolize debugging_internal demangle_internal malloc_internal
  base spinlock_wait raw_logging_internal time time_zone)
list(TRANSFORM abseil PREPEND absl_)

library_executable(standard PROGRAMS variables c_library standard)
library_executable(headers PROGRAMS eigen json protobuf)
library_executable(logging-headers PROGRAMS spdlog_headers LIBRARIES fmt)
library_executable(logging PROGRAMS logging LIBRARIES spdlog fmt)
foreach(link shared static)
  library_executable(numeric-${link} PROGRAMS gmp gsl_fftw
    LIBRARIES mpfr gmpxx gmp gsl gslcblas fftw3)
  library_executable(readers-${link} PROGRAMS flags_and_wisdom LIBRARIES mpfr gmp fftw3)
  library_executable(storage-${link} PROGRAMS zlib zstd sqlite lua LIBRARIES z zstd sqlite3 lua5.4)
  library_executable(hdf5-${link} PROGRAMS hdf5 LIBRARIES hdf5_serial ALSO sz z curl crypto)
  library_executable(utility-${link} PROGRAMS abseil boost LIBRARIES ${abseil} boost_filesystem)
endforeach()
# Debian has an archive of GCC's runtime for OpenMP, and none of Clang's.
library_executable(openmp-shared PROGRAMS openmp ALSO -fopenmp)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  library_executable(openmp-static PROGRAMS openmp LIBRARIES gomp)
endif()
