perdure_test(outside_variables_test queue_test.cpp variables_test.cpp LIBRARIES perdure::perdure)
perdure_pin(outside_variables_test)
