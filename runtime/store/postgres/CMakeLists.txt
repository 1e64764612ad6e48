perdure_library(postgres address.cpp appending.cpp encoding.cpp link.cpp membership.cpp
  patient_socket.cpp pooler.cpp postgres_connection.cpp reading.cpp schema.cpp
  service_transaction.cpp standby_watch.cpp statement.cpp)
target_link_libraries(perdure_postgres PUBLIC perdure::perdure PostgreSQL::PostgreSQL
  PRIVATE OpenSSL::Crypto)

# Adds to `definitions` a string called `name`, which has the scripts end to end.
function(embed_sql name)
  string(APPEND definitions "extern const char* const ${name} =")
  foreach(script IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sql/${script}.sql)
    file(READ sql/${script}.sql text)
    string(APPEND definitions " R\"sql(${text})sql\"")
  endforeach()
  set(definitions "${definitions};\n" PARENT_SCOPE)
endfunction()
set(definitions "")
embed_sql(tables_script tables)
embed_sql(functions_script calls tasks submit commit append prune queues workers run)
embed_sql(upgrade_script upgrade_from_1)
set(scripts ${CMAKE_CURRENT_BINARY_DIR}/sql/scripts.cpp)
file(CONFIGURE OUTPUT ${scripts} @ONLY CONTENT "namespace perdure::detail::pg {\n@definitions@}\n")
target_sources(perdure_postgres PRIVATE ${scripts})
# The server does the work here, and optimizing the JSON templates further takes far longer.
target_compile_options(perdure_postgres PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1> -Wno-overlength-strings)
