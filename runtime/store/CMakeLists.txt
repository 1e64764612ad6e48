target_sources(perdure_store PRIVATE connection.cpp entry.cpp history.cpp json_members.cpp
  payload.cpp rules.cpp sql_constants.cpp stored_messages.cpp)
add_subdirectory(sqlite)
