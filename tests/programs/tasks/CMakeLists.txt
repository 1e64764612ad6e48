# The tasks' own tests are built without optimization, so one level is enough here.
perdure_plain_program(task-worker worker.cpp)
target_compile_options(task-worker PRIVATE -O2)
target_link_libraries(task-worker PRIVATE perdure::postgres)
perdure_pin(task-worker)
