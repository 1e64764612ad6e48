target_sources(perdure_coroutines PRIVATE append_file.cpp input_file.cpp regular_file.cpp)
