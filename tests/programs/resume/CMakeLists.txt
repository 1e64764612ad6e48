perdure_program(resume main.cpp control.cpp data.cpp protobuf.cpp)

# Declares resume-<name>, pinned, from the sources that follow: ... [OPTIONS ...] [LIBRARIES ...].
function(resume_configuration name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;LIBRARIES")
  perdure_plain_program(resume-${name} ${arg_UNPARSED_ARGUMENTS})
  perdure_pin(resume-${name})
  set_target_properties(resume-${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_compile_options(resume-${name} PRIVATE -O1 ${arg_OPTIONS})
  target_link_options(resume-${name} PRIVATE ${arg_OPTIONS})
  target_link_libraries(resume-${name} PRIVATE ${arg_LIBRARIES})
endfunction()

resume_configuration(lld $<TARGET_OBJECTS:resume-O2> OPTIONS -fuse-ld=lld)

# The rest bring an allocator, and a build of everything with a sanitizer has one already.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR CMAKE_EXE_LINKER_FLAGS MATCHES "-l[at]san")
  return()
endif()

resume_configuration(asan main.cpp control.cpp mistakes.cpp OPTIONS -fsanitize=address)
resume_configuration(tsan main.cpp control.cpp mistakes.cpp OPTIONS -O2 -fsanitize=thread)
# Another malloc, and shared C++ libraries that bring a second libstdc++ and a second Protobuf.
resume_configuration(neighbours $<TARGET_OBJECTS:resume-O2>
  LIBRARIES protobuf -Wl,--push-state,--no-as-needed jemalloc spdlog -Wl,--pop-state)
