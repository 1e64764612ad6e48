perdure_program(facility facility.cpp)
