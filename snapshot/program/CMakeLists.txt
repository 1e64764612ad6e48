target_sources(perdure_snapshot PRIVATE program.cpp)
add_subdirectory(elf)
add_subdirectory(code)
add_subdirectory(debug)
