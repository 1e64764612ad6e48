perdure_test(resume_test resume_test.cpp)
