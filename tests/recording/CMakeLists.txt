perdure_test(recording-test
  cap_test.cpp cost_test.cpp facility_test.cpp generated_test.cpp kill_test.cpp recorded.cpp
  LIBRARIES perdure::replay)
target_compile_definitions(recording-test PRIVATE TRACE_WRITER="$<TARGET_FILE:trace-writer>")
add_dependencies(recording-test trace-writer)
# cost_test.cpp counts these calls.
target_link_options(recording-test PRIVATE
  LINKER:--wrap=malloc,--wrap=posix_memalign,--wrap=pthread_mutex_lock)
