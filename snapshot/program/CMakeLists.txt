target_sources(perdure_snapshot PRIVATE program.cpp type_facts.cpp)
add_subdirectory(elf)
add_subdirectory(code)
add_subdirectory(debug)
