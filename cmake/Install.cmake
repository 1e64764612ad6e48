# Installs the command, the manual and the files behind find_package(perdure).

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perdure)

get_property(gpu_dependencies GLOBAL PROPERTY PERDURE_GPU_DEPENDENCIES)
configure_package_config_file(cmake/perdure-config.cmake.in perdure-config.cmake
  INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(perdure-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT perdure-targets NAMESPACE perdure:: DESTINATION ${package_dir})
install(FILES
  ${PROJECT_BINARY_DIR}/perdure-config.cmake
  ${PROJECT_BINARY_DIR}/perdure-config-version.cmake
  cmake/PerdureDependencies.cmake
  cmake/PerdurePin.cmake cmake/start_tsan.cpp
  DESTINATION ${package_dir})

install(DIRECTORY schema/proto/ DESTINATION ${CMAKE_INSTALL_DATADIR}/perdure/proto)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/perdure
  USE_SOURCE_PERMISSIONS)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/perdure)
if(PERDURE_TOOLS)
  install(TARGETS perdure_cli)
endif()
