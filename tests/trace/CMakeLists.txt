add_executable(trace-writer trace_writer.cpp)
perdure_own_code(trace-writer)
target_link_libraries(trace-writer PRIVATE perdure::perdure)

perdure_test(trace-test reading.cpp reader_test.cpp recorder_test.cpp LIBRARIES perdure::replay)
target_sources(trace-test PRIVATE
  foreign_test.cpp generated_test.cpp request_traces.cpp streaming_test.cpp)
target_compile_definitions(trace-test PRIVATE TRACE_WRITER="$<TARGET_FILE:trace-writer>")
add_dependencies(trace-test trace-writer)
