target_sources(perdure_snapshot PRIVATE executable.cpp)
add_subdirectory(code)
add_subdirectory(debug)
