target_sources(perdure_snapshot PRIVATE
  callees.cpp declared_variables.cpp origin.cpp static_libraries.cpp value_flow.cpp
  variable_effects.cpp variable_map.cpp)
