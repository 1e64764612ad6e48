target_sources(perdure_perdure PRIVATE
  core.cpp core_snapshots.cpp fault_handler.cpp fiber.cpp fiber_image.cpp holdings.cpp stack.cpp
  thread_state.cpp wrapped_calls.cpp)
