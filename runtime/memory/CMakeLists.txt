add_library(perdure_memory OBJECT
  allocate.cpp area.cpp escaped.cpp exceptions.cpp heap.cpp heap_image.cpp owners.cpp statics.cpp
  step_blocks.cpp)
perdure_own_code(perdure_memory)
target_link_libraries(perdure_memory PRIVATE perdure::snapshot)
target_include_directories(perdure_memory PRIVATE ../include)
# The headers of a heap's blocks are ASan's red zones: see extent.hpp.
target_compile_options(perdure_memory PRIVATE -fno-sanitize=address -fstack-clash-protection)
set_target_properties(perdure_memory PROPERTIES EXCLUDE_FROM_ALL ON)
target_sources(perdure_perdure PRIVATE $<TARGET_OBJECTS:perdure_memory>)
