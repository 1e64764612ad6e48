target_sources(perdure_perdure PRIVATE heap.cpp)
