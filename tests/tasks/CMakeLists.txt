perdure_test(tasks_test changes_test.cpp cluster_test.cpp eviction_test.cpp flow_test.cpp
  kill_test.cpp service_test.cpp steps_test.cpp waiting_test.cpp ../postgres/proxy.cpp
  LIBRARIES perdure::postgres perdure::sqlite3)
perdure_pin(tasks_test)

if(TARGET orders)
  add_test(NAME "the order service survives its kills"
    COMMAND ${PROJECT_SOURCE_DIR}/examples/orders.sh ${PROJECT_BINARY_DIR}/bin)
endif()
