# Not pinned: everything but snapshots works in an ordinary executable.
perdure_test(coroutine_test coroutine_test.cpp heap_test.cpp LIBRARIES perdure::coroutines)
# It loads every library that its link names, so that a test can see which those are.
target_link_options(coroutine_test PRIVATE LINKER:--no-as-needed)

add_executable(faulting_program faulting_program.cpp)
perdure_own_code(faulting_program)
target_compile_options(faulting_program PRIVATE -O0)
target_link_libraries(faulting_program PRIVATE perdure::coroutines)
add_dependencies(coroutine_test faulting_program)
