add_executable(static-worker static_worker.cpp)
perdure_own_code(static-worker)
target_compile_options(static-worker PRIVATE -O0)
target_link_libraries(static-worker PRIVATE perdure::perdure)
perdure_pin(static-worker)

perdure_test(engine_test clock_steps_test.cpp default_key_test.cpp private_traces_test.cpp
  LIBRARIES perdure::postgres perdure::sqlite3)
target_compile_definitions(engine_test PRIVATE STATIC_WORKER="$<TARGET_FILE:static-worker>")
add_dependencies(engine_test static-worker)
if(PERDURE_TOOLS)
  add_dependencies(engine_test perdure_cli)
endif()
