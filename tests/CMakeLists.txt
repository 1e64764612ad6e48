find_package(Catch2 REQUIRED)
include(Catch)

add_subdirectory(support)

# Declares a Catch2 executable: perdure_test(<name> <sources>... [LIBRARIES <targets>...]).
function(perdure_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  perdure_own_code(${name})
  # Assertions are slow to optimize, and the libraries under test are optimized already.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_link_libraries(${name} PRIVATE perdure_test_support ${arg_LIBRARIES})
  catch_discover_tests(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")
endfunction()

add_subdirectory(programs)
include(programs/OtherCompiler.cmake)

file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM suites REPLACE "/CMakeLists.txt" "")
list(REMOVE_ITEM suites support programs)
foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()
