# The tasks' own tests are built without optimization, so one level is enough here.
perdure_plain_program(task-worker worker.cpp)
target_compile_options(task-worker PRIVATE -O2)
target_link_libraries(task-worker PRIVATE perdure::postgres)
perdure_pin(task-worker)

perdure_plain_program(task-arguments arguments.cpp)
# Each compiler's program is compared with the other's, so two levels are covered.
target_compile_options(task-arguments PRIVATE $<IF:$<CXX_COMPILER_ID:GNU>,-O0,-O1>)
perdure_pin(task-arguments)
