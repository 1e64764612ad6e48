find_package(spdlog REQUIRED)

perdure_plain_program(external external.cpp)
target_compile_options(external PRIVATE -O1)
target_link_libraries(external PRIVATE spdlog::spdlog)
perdure_pin(external)
