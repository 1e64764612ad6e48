target_sources(perdure_replay PRIVATE
  activities.cpp allocations.cpp latencies.cpp ledger.cpp reading.cpp source_lines.cpp steps.cpp
  survey.cpp tracks.cpp)
target_link_libraries(perdure_replay PRIVATE perdure::dw perdure::elf)
