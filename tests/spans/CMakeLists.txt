add_executable(open-span open_span.cpp)
perdure_own_code(open-span)
target_link_libraries(open-span PRIVATE perdure::coroutines)
perdure_pin(open-span)

perdure_test(spans-test spans_test.cpp LIBRARIES perdure::coroutines)
target_compile_definitions(spans-test PRIVATE OPEN_SPAN="$<TARGET_FILE:open-span>")
add_dependencies(spans-test open-span)
