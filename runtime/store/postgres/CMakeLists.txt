perdure_library(postgres address.cpp encoding.cpp link.cpp membership.cpp postgres_connection.cpp
  reading.cpp schema.cpp statement.cpp)
target_link_libraries(perdure_postgres PUBLIC perdure::perdure PostgreSQL::PostgreSQL)

# The scripts that make a store become one string literal.
set(literal "")
foreach(script tables tasks commit queues workers run)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sql/${script}.sql)
  file(READ sql/${script}.sql text)
  string(APPEND literal "R\"sql(${text})sql\"\n")
endforeach()
file(CONFIGURE OUTPUT postgres_scripts.inc CONTENT "@literal@" @ONLY)
target_include_directories(perdure_postgres PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(perdure_postgres PRIVATE -Wno-overlength-strings)
