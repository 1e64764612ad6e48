perdure_test(outside_variables_test service_test.cpp variables_test.cpp LIBRARIES perdure::perdure)
perdure_pin(outside_variables_test)
