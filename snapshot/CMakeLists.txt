perdure_library(snapshot snapshot.cpp)
foreach(part model arch format program capture inspect)
  add_subdirectory(${part})
endforeach()
target_link_libraries(perdure_snapshot
  PUBLIC perdure::schema
  PRIVATE perdure::lz4 perdure::dw perdure::elf perdure::zydis OpenSSL::Crypto ${CMAKE_DL_LIBS})
