perdure_test(postgres_test contract_test.cpp deferral_test.cpp leases_test.cpp opening_test.cpp
  outage_test.cpp pgbouncer.cpp pooler_test.cpp proxy.cpp pruning_test.cpp racing_test.cpp
  replication_test.cpp transaction_test.cpp upgrade_test.cpp LIBRARIES store_suite perdure::postgres)
