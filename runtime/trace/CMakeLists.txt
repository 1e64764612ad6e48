target_sources(perdure_perdure PRIVATE
  clock.cpp events.cpp recorder.cpp recording.cpp task_events.cpp thread_slots.cpp
  tracefile_writer.cpp)
