if(NOT PERDURE_TOOLS)
  return()
endif()

perdure_test(gpu_tests cpu_test.cpp device_test.cpp LIBRARIES perdure_gpu_reference)
