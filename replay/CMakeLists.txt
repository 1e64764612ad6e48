find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)

perdure_library(replay sha256.cpp)
target_link_libraries(perdure_replay
  PUBLIC perdure::perdure perdure::gpu
  PRIVATE fmt::fmt OpenSSL::Crypto)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/trace/CMakeLists.txt)
  add_subdirectory(trace)
endif()
