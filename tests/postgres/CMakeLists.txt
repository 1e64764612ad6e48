perdure_test(postgres-tests leases_test.cpp opening_test.cpp outage_test.cpp proxy.cpp
  racing_test.cpp LIBRARIES perdure::postgres)
