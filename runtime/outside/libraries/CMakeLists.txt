target_sources(perdure_coroutines PRIVATE
  call_hooks.cpp imported_variables.cpp known_libraries.cpp library.cpp library_code.cpp
  library_use.cpp one_time_setup.cpp process_blocks.cpp processor_use.cpp state_watch.cpp)
