target_sources(perdure_snapshot PRIVATE
  carried.cpp check.cpp conditions.cpp findings.cpp offences.cpp process_memory.cpp
  required_statics.cpp shared_blocks.cpp traps.cpp word_use.cpp wording.cpp)
