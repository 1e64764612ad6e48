# One program, linked in the three ways that differ in what an eviction can know.
add_library(memory_program OBJECT program.cpp)
perdure_own_code(memory_program)
set_target_properties(memory_program PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(memory_program PRIVATE -O1 -g
  $<IF:$<CXX_COMPILER_ID:GNU>,-femit-class-debug-always,-fstandalone-debug>)
target_link_libraries(memory_program PUBLIC perdure::perdure)

perdure_test(outside_memory_test process_test.cpp step_test.cpp LIBRARIES perdure::perdure)

foreach(kind pinned stripped unpinned)
  add_executable(memory-${kind})
  target_link_libraries(memory-${kind} PRIVATE memory_program)
  add_dependencies(outside_memory_test memory-${kind})
endforeach()
perdure_pin(memory-pinned)
perdure_pin(memory-stripped)
target_link_options(memory-stripped PRIVATE -s)
