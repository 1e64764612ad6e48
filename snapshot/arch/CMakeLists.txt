target_sources(perdure_snapshot PRIVATE ${CMAKE_SYSTEM_PROCESSOR}/decode.cpp
  ${CMAKE_SYSTEM_PROCESSOR}/operations.cpp)
