foreach(name decide decode features operations)
  target_sources(perdure_snapshot PRIVATE ${CMAKE_SYSTEM_PROCESSOR}/${name}.cpp)
endforeach()
