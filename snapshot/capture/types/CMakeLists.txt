target_sources(perdure_snapshot PRIVATE
  block_claims.cpp follow.cpp live_memory.cpp lost_variables.cpp made_types.cpp path.cpp scan.cpp
  table_writer.cpp typing.cpp variable_search.cpp walk.cpp)
