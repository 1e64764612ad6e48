find_package(absl REQUIRED)
set(folder ${PROJECT_BINARY_DIR}/programs/outside_libraries)

# Declares <folder>/<release>/lib<name>.so. Its machine code is the input of the tests.
function(sample_library name release)
  set(target ${name}-${release})
  add_library(${target} SHARED ${name}.cpp)
  perdure_own_code(${target})
  target_compile_definitions(${target} PRIVATE RELEASE=${release})
  target_compile_options(${target} PRIVATE -fno-sanitize=all ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder}/${release} SKIP_BUILD_RPATH ON)
endfunction()

foreach(release 1 2)
  sample_library(sample_base ${release} -O2)
  target_link_options(sample_base-${release} PRIVATE LINKER:--build-id=none)
  sample_library(sample_plugin ${release} -O2)
endforeach()
sample_library(sample 1 -O2)
sample_library(sample 2 -O0)
target_link_options(sample-1 PRIVATE -s)
target_link_libraries(sample-1 PRIVATE sample_base-1)
target_link_libraries(sample-2 PRIVATE sample_base-1)

foreach(name lazy now)
  add_executable(library-user-${name} user.cpp)
  perdure_own_code(library-user-${name})
  target_compile_options(library-user-${name} PRIVATE -fPIC -fno-sanitize=all)
  target_link_libraries(library-user-${name} PRIVATE
    perdure::coroutines sample-1 absl::flat_hash_set ${CMAKE_DL_LIBS})
  target_link_options(library-user-${name} PRIVATE LINKER:-z,${name} LINKER:-rpath-link,${folder}/1)
  set_target_properties(library-user-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON)
  perdure_pin(library-user-${name})
endforeach()
target_compile_options(library-user-lazy PRIVATE -O2)
# Its .dwo file is named relative to the executable, so a copy in another folder does not find it.
file(RELATIVE_PATH to_build ${folder} ${PROJECT_BINARY_DIR})
target_compile_options(library-user-now PRIVATE
  -O0 -fno-plt -gsplit-dwarf -fdebug-prefix-map=${PROJECT_BINARY_DIR}=${to_build})

perdure_test(outside_libraries_test libraries_test.cpp LIBRARIES perdure::coroutines)
add_dependencies(outside_libraries_test
  library-user-lazy library-user-now sample-2 sample_base-2 sample_plugin-1 sample_plugin-2)
