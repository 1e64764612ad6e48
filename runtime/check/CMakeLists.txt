target_sources(perdure_coroutines PRIVATE compare_runs.cpp leg.cpp leg_process.cpp run_leg.cpp)
