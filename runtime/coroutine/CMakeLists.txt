target_sources(perdure_perdure PRIVATE
  core.cpp core_snapshots.cpp externals.cpp fault_handler.cpp fiber.cpp fiber_image.cpp
  fiber_snapshots.cpp holdings.cpp stack.cpp switch_x86_64.cpp thread_state.cpp wrapped_calls.cpp)
# Only a pinned program may link it.
set_source_files_properties(wrapped_calls.cpp TARGET_DIRECTORY perdure_perdure
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Link-time optimization does not see what assembly defines, and a switch keeps no shadow stack.
set_source_files_properties(switch_x86_64.cpp TARGET_DIRECTORY perdure_perdure
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-fno-lto;-fcf-protection=none")
