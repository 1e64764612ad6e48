target_sources(perdure_perdure PRIVATE crash_sweep.cpp simulation.cpp)
