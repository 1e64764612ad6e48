target_sources(perdure_snapshot PRIVATE
  lz4_frame.cpp saved_state.cpp signing.cpp state_limits.cpp type_tables.cpp wire.cpp)
