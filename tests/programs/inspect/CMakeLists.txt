perdure_program(inspected inspected.cpp)
