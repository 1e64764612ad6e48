target_sources(perdure_snapshot PRIVATE dynamic_section.cpp imports.cpp module.cpp symbols.cpp)
