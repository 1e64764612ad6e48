add_library(perdure_query STATIC open_commands.cpp task_report.cpp task_store.cpp)
perdure_own_code(perdure_query)
target_compile_options(perdure_query PRIVATE -Og)
target_link_libraries(perdure_query PUBLIC perdure_inspect perdure::perdure PRIVATE perdure::postgres)
