perdure_test(resume_check_test resume_check_test.cpp LIBRARIES perdure::coroutines)
perdure_pin(resume_check_test)

add_executable(unpinned-check unpinned.cpp)
perdure_own_code(unpinned-check)
target_compile_options(unpinned-check PRIVATE -O0)
target_link_libraries(unpinned-check PRIVATE perdure::coroutines)
add_dependencies(resume_check_test unpinned-check)
