add_library(perdure_gpu INTERFACE)
add_library(perdure::gpu ALIAS perdure_gpu)
target_include_directories(perdure_gpu INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_target_properties(perdure_gpu PROPERTIES EXPORT_NAME gpu)
install(TARGETS perdure_gpu EXPORT perdure-targets)
install(DIRECTORY include/ TYPE INCLUDE)
