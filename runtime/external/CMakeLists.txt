target_sources(perdure_perdure PRIVATE registry.cpp)
