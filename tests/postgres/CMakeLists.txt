perdure_test(postgres_test contract_test.cpp leases_test.cpp opening_test.cpp outage_test.cpp
  proxy.cpp racing_test.cpp transaction_test.cpp LIBRARIES store_suite perdure::postgres)
