target_sources(perdure_heaps PRIVATE
  allocate.cpp exceptions.cpp fault_handler.cpp holdings.cpp start_up.cpp statics.cpp)
target_link_options(perdure_coroutines INTERFACE LINKER:--undefined=perdure_start_up)

# Only a pinned program may link these, so they share no object file with the rest.
set(jump_buffer ../arch/${CMAKE_SYSTEM_PROCESSOR}/jump_buffer.cpp)
set(wrappers wrapped_calls.cpp wrapped_clocks.cpp wrapped_jumps.cpp wrapped_settings.cpp
  wrapped_text.cpp ${jump_buffer})
target_sources(perdure_coroutines PRIVATE ${wrappers})
set_source_files_properties(${jump_buffer} TARGET_DIRECTORY perdure_coroutines
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# perdure_pin has the linker wrap each name that they define, as wrap.hpp describes. Libraries that
# come later on its command line need the wrappers too, so one name from each file is asked for.
set(options "")
foreach(file IN LISTS wrappers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  string(REGEX MATCHALL "\nPERDURE_WRAP[A-Z_]*\\([ \n]*[A-Za-z0-9_]+" names "${text}")
  list(TRANSFORM names REPLACE ".*\\([ \n]*" "")
  list(GET names 0 first)
  list(TRANSFORM names PREPEND --wrap=)
  list(APPEND options --undefined=__wrap_${first} ${names})
endforeach()
list(JOIN options , options)
set_target_properties(perdure_coroutines PROPERTIES PERDURE_WRAP_OPTIONS ${options})
set_property(TARGET perdure_coroutines APPEND PROPERTY EXPORT_PROPERTIES PERDURE_WRAP_OPTIONS)
