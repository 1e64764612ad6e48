perdure_library(snapshot block_index.cpp executable.cpp own_blocks.cpp plan.cpp reachability.cpp snapshot.cpp)
foreach(part code debug format inspect safety types values)
  add_subdirectory(${part})
endforeach()
target_link_libraries(perdure_snapshot
  PUBLIC perdure::schema
  PRIVATE perdure::lz4 perdure::dw perdure::elf perdure::zydis OpenSSL::Crypto ${CMAKE_DL_LIBS})
