perdure_test(c_library_test c_library_test.cpp LIBRARIES perdure::coroutines)
