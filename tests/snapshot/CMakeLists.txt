perdure_test(snapshot_test
  block_index_test.cpp damage_test.cpp eviction_test.cpp external_test.cpp format_test.cpp
  holdings_test.cpp keys_test.cpp save_test.cpp snapshot_test.cpp
  LIBRARIES perdure::coroutines)
perdure_pin(snapshot_test)
