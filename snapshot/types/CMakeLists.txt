target_sources(perdure_snapshot PRIVATE elements.cpp tables.cpp type.cpp value.cpp)
