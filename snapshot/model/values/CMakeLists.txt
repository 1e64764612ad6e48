target_sources(perdure_snapshot PRIVATE type.cpp value.cpp)
