target_sources(perdure_snapshot PRIVATE imports.cpp module.cpp symbols.cpp)
