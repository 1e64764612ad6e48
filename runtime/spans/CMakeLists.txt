target_sources(perdure_coroutines PRIVATE observed_resource.cpp sink.cpp span.cpp)
