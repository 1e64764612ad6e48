if(NOT PERDURE_TOOLS)
  return()
endif()
find_package(fmt REQUIRED)

# Only the command and the tests link this, so it is not installed and no service carries it.
add_library(perdure_inspect STATIC
  backtrace.cpp
  cpp_path.cpp
  cpp_scalars.cpp
  cpp_values.cpp
  go/regions.cpp
  go/scan.cpp
  go/state.cpp
  go/values.cpp
  input.cpp
  names.cpp
  path.cpp
  report.cpp
  shown.cpp
  snapshot_view.cpp
  variables.cpp)
perdure_own_code(perdure_inspect)
target_link_libraries(perdure_inspect PUBLIC perdure::snapshot PRIVATE fmt::fmt)
