# What every store must pass. An executable that links it defines `fresh_store`.
add_library(store_suite OBJECT
  suite/family_test.cpp suite/input_test.cpp suite/journal_test.cpp suite/listing_test.cpp
  suite/model.cpp suite/model_test.cpp suite/queue_test.cpp suite/request_test.cpp
  suite/worker_test.cpp)
perdure_own_code(store_suite)
target_compile_options(store_suite PRIVATE -O0)
target_link_libraries(store_suite PUBLIC perdure_test_support perdure::perdure)

perdure_test(store_test
  checkpoint_test.cpp erasure_test.cpp migration_test.cpp sqlite_test.cpp tampering_test.cpp
  LIBRARIES store_suite perdure::sqlite3)

add_executable(store_user store_user.cpp)
perdure_own_code(store_user)
target_compile_options(store_user PRIVATE -O0)
target_link_libraries(store_user PRIVATE perdure::perdure)
add_dependencies(store_test store_user)
