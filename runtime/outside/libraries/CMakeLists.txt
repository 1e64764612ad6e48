target_sources(perdure_coroutines PRIVATE
  allocator_hooks.cpp argument_use.cpp call_hooks.cpp hdf5_handles.cpp imported_variables.cpp
  known_libraries.cpp library.cpp library_code.cpp library_use.cpp loose_entries.cpp
  one_time_setup.cpp process_blocks.cpp processor_use.cpp state_watch.cpp wrapper_hooks.cpp)
