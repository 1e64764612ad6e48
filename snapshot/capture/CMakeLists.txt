target_sources(perdure_snapshot PRIVATE own_blocks.cpp plan.cpp reachability.cpp state_writer.cpp)
add_subdirectory(safety)
add_subdirectory(types)
