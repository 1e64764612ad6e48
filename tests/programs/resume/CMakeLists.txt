perdure_program(resume main.cpp control.cpp data.cpp protobuf.cpp)
