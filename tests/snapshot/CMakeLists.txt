perdure_test(snapshot_test
  external_test.cpp format_test.cpp holdings_test.cpp save_test.cpp snapshot_test.cpp
  LIBRARIES perdure::perdure)
perdure_pin(snapshot_test)
