target_sources(perdure_heaps PRIVATE
  allocate.cpp exceptions.cpp fault_handler.cpp holdings.cpp start_up.cpp statics.cpp)
target_link_options(perdure_coroutines INTERFACE LINKER:--undefined=perdure_start_up)
# Only a pinned program may link it, so it is in an object file of its own.
target_sources(perdure_coroutines PRIVATE wrapped_calls.cpp)
