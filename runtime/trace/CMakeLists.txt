target_sources(perdure_trace PRIVATE
  background_thread.cpp clock.cpp description.cpp disk_cap.cpp ended_traces.cpp events.cpp
  facility.cpp prefaulter.cpp recorder.cpp recording.cpp registry.cpp task_events.cpp
  thread_slots.cpp trace_directory.cpp tracefile_writer.cpp)
