target_sources(perdure_coroutines PRIVATE call_stubs.cpp data_flow.cpp switch_frame.cpp)
target_link_libraries(perdure_coroutines PRIVATE perdure::zydis)
# A switch keeps no shadow stack, so no program may be marked as able to have one.
target_compile_options(perdure_coroutines PRIVATE -fcf-protection=none)
