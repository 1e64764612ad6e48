target_sources(perdure_snapshot PRIVATE
  check.cpp conditions.cpp findings.cpp process_memory.cpp required_statics.cpp
  shared_blocks.cpp traps.cpp word_use.cpp wording.cpp)
