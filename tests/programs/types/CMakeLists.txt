perdure_program(typed main.cpp values.cpp liveness.cpp hidden.cpp)
# One unit of each program has the older DWARF.
set_source_files_properties(liveness.cpp PROPERTIES COMPILE_OPTIONS -gdwarf-4)
