target_sources(perdure_coroutines PRIVATE
  core.cpp core_snapshots.cpp externals.cpp fiber.cpp fiber_image.cpp fiber_snapshots.cpp stack.cpp
  thread_state.cpp)
