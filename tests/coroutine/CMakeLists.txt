# Not pinned: everything but snapshots works in an ordinary executable.
perdure_test(coroutine_test coroutine_test.cpp heap_test.cpp LIBRARIES perdure::perdure)

add_executable(faulting_program faulting_program.cpp)
perdure_own_code(faulting_program)
target_compile_options(faulting_program PRIVATE -O0)
target_link_libraries(faulting_program PRIVATE perdure::perdure)
add_dependencies(coroutine_test faulting_program)
