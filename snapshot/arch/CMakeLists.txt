foreach(name decide decode features)
  target_sources(perdure_snapshot PRIVATE ${CMAKE_SYSTEM_PROCESSOR}/${name}.cpp)
endforeach()
