target_sources(perdure_perdure PRIVATE append_file.cpp input_file.cpp regular_file.cpp)
