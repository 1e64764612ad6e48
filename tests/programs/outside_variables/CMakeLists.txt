perdure_program(variable-cases cases.cpp)
