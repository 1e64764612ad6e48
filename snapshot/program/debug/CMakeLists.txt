target_sources(perdure_snapshot PRIVATE
  call_plan.cpp debug_info.cpp die.cpp dropped_variables.cpp dwarf_index.cpp dynamic_types.cpp
  library_types.cpp lifetime.cpp location.cpp names.cpp type_reader.cpp)
