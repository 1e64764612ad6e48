target_sources(perdure_snapshot PRIVATE frame_rule.cpp module.cpp unwind.cpp)
