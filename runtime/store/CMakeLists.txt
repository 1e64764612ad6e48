target_sources(perdure_perdure PRIVATE connection.cpp entry.cpp payload.cpp rules.cpp)
