target_sources(perdure_perdure PRIVATE events.cpp)
