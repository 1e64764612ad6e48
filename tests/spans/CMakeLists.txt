perdure_test(spans-test spans_test.cpp LIBRARIES perdure::perdure)
