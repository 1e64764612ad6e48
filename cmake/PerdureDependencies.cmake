# The system libraries behind perdure::perdure, for this build and for the installed package.

# Declares the imported target perdure::<name> for the library file `library`.
function(_perdure_import name library header package)
  if(TARGET perdure::${name})
    return()
  endif()
  find_library(PERDURE_${name}_LIBRARY ${library})
  find_path(PERDURE_${name}_INCLUDE_DIR ${header})
  if(NOT PERDURE_${name}_LIBRARY OR NOT PERDURE_${name}_INCLUDE_DIR)
    message(FATAL_ERROR "perdure needs ${library} and <${header}>; on Debian, install ${package}")
  endif()
  set_property(GLOBAL APPEND PROPERTY PERDURE_DEBIAN_PACKAGES ${package})
  add_library(perdure::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(perdure::${name} PROPERTIES
    IMPORTED_LOCATION ${PERDURE_${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${PERDURE_${name}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)
find_package(nlohmann_json REQUIRED GLOBAL)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto GLOBAL)

# These are static because a saved stack holds addresses of their code and tables.
_perdure_import(protobuf libprotobuf.a google/protobuf/message.h libprotobuf-dev)
_perdure_import(boost_context libboost_context.a boost/context/fiber.hpp libboost-context-dev)

_perdure_import(zlib z zlib.h zlib1g-dev)
_perdure_import(lz4 lz4 lz4frame.h liblz4-dev)
_perdure_import(dw dw elfutils/libdw.h libdw-dev)
_perdure_import(elf elf libelf.h libelf-dev)
_perdure_import(zydis Zydis Zydis/Zydis.h libzydis-dev)
_perdure_import(sqlite3 sqlite3 sqlite3.h libsqlite3-dev)
_perdure_import(cctz cctz cctz/time_zone.h libcctz-dev)
