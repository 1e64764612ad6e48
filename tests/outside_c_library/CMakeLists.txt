perdure_test(c_library_test c_library_test.cpp)
