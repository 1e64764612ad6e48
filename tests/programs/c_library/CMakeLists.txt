add_library(c-library-plugin SHARED plugin.cpp)
target_compile_options(c-library-plugin PRIVATE -fno-sanitize=all)
perdure_program(c-library-cases cases.cpp LIBRARIES c-library-plugin)
target_compile_definitions(c-library-cases-O2 PRIVATE _FORTIFY_SOURCE=2 _FILE_OFFSET_BITS=64)
