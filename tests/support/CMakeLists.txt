add_library(perdure_test_support STATIC files.cpp postgres.cpp process.cpp)
perdure_own_code(perdure_test_support)
target_compile_options(perdure_test_support PRIVATE -O0)
target_include_directories(perdure_test_support PUBLIC ${PROJECT_SOURCE_DIR}/schema/include)
target_compile_definitions(perdure_test_support PRIVATE
  PERDURE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" PERDURE_BUILD_DIR="${PROJECT_BINARY_DIR}")

if(Catch2_VERSION VERSION_LESS 3)
  target_sources(perdure_test_support PRIVATE catch2_main.cpp)
  target_link_libraries(perdure_test_support PUBLIC Catch2::Catch2)
else()
  target_link_libraries(perdure_test_support PUBLIC Catch2::Catch2WithMain)
endif()
set_source_files_properties(catch2_main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
