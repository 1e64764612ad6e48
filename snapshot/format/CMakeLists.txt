target_sources(perdure_snapshot PRIVATE
  lz4_frame.cpp saved_state.cpp signing.cpp state_limits.cpp state_writer.cpp wire.cpp)
