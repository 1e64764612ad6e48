perdure_test(tasks_test changes_test.cpp eviction_test.cpp flow_test.cpp service_test.cpp
  steps_test.cpp waiting_test.cpp LIBRARIES perdure::perdure)
perdure_pin(tasks_test)
