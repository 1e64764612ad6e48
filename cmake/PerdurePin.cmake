# perdure_pin(<executable>) sets the build options that resuming a native stack needs: the
# executable loads at a fixed address, holds its own C++ runtime, Protobuf and Boost.Context, and has
# a build id and debug info. It gives up address randomization for the executable.
function(perdure_pin target)
  get_target_property(type ${target} TYPE)
  if(NOT type STREQUAL "EXECUTABLE")
    message(FATAL_ERROR "perdure_pin(${target}): only an executable can be pinned, not a ${type}")
  endif()

  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:C,CXX>:-g>
    $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-femit-class-debug-always>
    $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fstandalone-debug>)
  # Clang's tracking of assignments calls many a variable optimized out that stays in its frame.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 17)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fexperimental-assignment-tracking=disabled>")
  endif()
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)

  # All of Protobuf and Boost.Context go in ahead of any library, so that they also serve a program
  # that names the shared ones.
  set(archives $<TARGET_FILE:perdure::protobuf>,$<TARGET_FILE:perdure::boost_context>)
  target_link_options(${target} PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--build-id LINKER:--as-needed
    "LINKER:--whole-archive,${archives},--no-whole-archive")

  # Calls that take locks and descriptors, or use the C library's state, pass through perdure, which
  # carries that state with a coroutine or refuses to snapshot it.
  target_link_options(${target} PRIVATE
    "LINKER:$<TARGET_PROPERTY:perdure::coroutines,PERDURE_WRAP_OPTIONS>")

  # The linker may be chosen after this call.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _perdure_pin_link [[${target}]])")
endfunction()

function(_perdure_pin_link target)
  get_target_property(options ${target} LINK_OPTIONS)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  get_target_property(linker_type ${target} LINKER_TYPE)
  set(flags "${CMAKE_CXX_FLAGS} ${CMAKE_EXE_LINKER_FLAGS} ${options} ${libraries}")
  if(flags MATCHES "-fuse-ld=(lld|gold|mold)" OR linker_type MATCHES "LLD|GOLD|MOLD")
    target_link_options(${target} PRIVATE -no-pie)
  else()
    # GNU ld writes a fixed-address executable when a PIE is given a base. This one is far from
    # ordinary integers, and inside the ranges that ASan and TSan leave to the program.
    target_link_options(${target} PRIVATE -pie LINKER:-Ttext-segment=0x550000000000)
  endif()

  # Ready to move a frame off the stack, GCC's ASan drops its variables from the debug info.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND flags MATCHES "-fsanitize=[a-z,-]*address")
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:C,CXX>:--param=asan-use-after-return=0>)
  endif()

  # Clang's static TSan defines `new` and the guards of statics, as perdure must.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND flags MATCHES "-fsanitize=[a-z,-]*thread")
    # The name has the processor in it unless the folder has, and Clang echoes one that it lacks.
    foreach(name libclang_rt.tsan.so libclang_rt.tsan-${CMAKE_SYSTEM_PROCESSOR}.so)
      execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${name}
        OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
      if(IS_ABSOLUTE "${runtime}")
        break()
      endif()
    endforeach()
    if(NOT IS_ABSOLUTE "${runtime}")
      message(FATAL_ERROR "perdure_pin(${target}): ${CMAKE_CXX_COMPILER} has no shared TSan "
                          "runtime; on Debian, install libclang-rt-dev")
    endif()
    cmake_path(GET runtime PARENT_PATH runtime_dir)
    target_link_options(${target} PRIVATE -shared-libsan LINKER:-rpath,${runtime_dir})
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/start_tsan.cpp)
  endif()
endfunction()
