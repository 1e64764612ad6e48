perdure_library(perdure)
set_target_properties(perdure_perdure PROPERTIES OUTPUT_NAME perdure)
foreach(part coroutine external memory spans trace)
  add_subdirectory(${part})
endforeach()
target_link_libraries(perdure_perdure PUBLIC perdure::snapshot PRIVATE perdure::boost_context)
# A frame larger than the guard would otherwise step over it, into a neighbouring stack.
target_compile_options(perdure_perdure PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:-fstack-clash-protection>)
