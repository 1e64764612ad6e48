target_sources(perdure_replay PRIVATE
  clock_map.cpp entities.cpp event_cursor.cpp event_layout.cpp event_projection.cpp merge.cpp
  metadata.cpp projection.cpp trace.cpp tracefile.cpp)
