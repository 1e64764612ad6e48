# cmake -DBUILD_DIR=<dir> -P TidyDatabase.cmake
# Writes <dir>/tidy/compile_commands.json for clang-tidy: the build's commands without the options
# that only GCC knows, and one for each file however many targets compile it.

cmake_minimum_required(VERSION 3.25)
file(READ ${BUILD_DIR}/compile_commands.json commands)
string(REGEX REPLACE " (-femit-class-debug-always|--param=[^ ]+)" "" commands "${commands}")
string(JSON count LENGTH "${commands}")
math(EXPR last "${count} - 1")
foreach(index RANGE ${last})
  string(JSON entry GET "${commands}" ${index})
  string(JSON source GET "${entry}" file)
  if(NOT source IN_LIST seen)
    list(APPEND seen ${source})
    string(APPEND entries "${separator}${entry}")
    set(separator ",\n")
  endif()
endforeach()
file(WRITE ${BUILD_DIR}/tidy/compile_commands.json "[${entries}]\n")
