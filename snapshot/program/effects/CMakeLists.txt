target_sources(perdure_snapshot PRIVATE
  callees.cpp origin.cpp value_flow.cpp variable_effects.cpp variable_map.cpp)
