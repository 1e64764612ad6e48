target_sources(perdure_snapshot PRIVATE elements.cpp type.cpp value.cpp)
