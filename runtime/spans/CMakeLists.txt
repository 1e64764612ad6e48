target_sources(perdure_perdure PRIVATE observed_resource.cpp sink.cpp span.cpp)
