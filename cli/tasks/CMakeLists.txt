add_library(perdure_cli_tasks OBJECT
  export.cpp list.cpp prune.cpp queues.cpp render.cpp report_text.cpp requests.cpp show.cpp
  values.cpp)
perdure_own_code(perdure_cli_tasks)
# These commands wait for the store, and full optimization makes them much slower to compile.
target_compile_options(perdure_cli_tasks PRIVATE -Og)
target_link_libraries(perdure_cli_tasks PRIVATE perdure_query perdure::cctz fmt::fmt)
