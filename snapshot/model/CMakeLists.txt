target_sources(perdure_snapshot PRIVATE block_index.cpp)
add_subdirectory(values)
