target_sources(perdure_coroutines PRIVATE footprint.cpp)
add_subdirectory(c_library)
add_subdirectory(libraries)
add_subdirectory(variables)
