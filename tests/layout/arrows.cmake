# cmake -P tests/layout/arrows.cmake, from the project's root
# Fails if a source file includes a header of a folder that its own may not use.

cmake_minimum_required(VERSION 3.25)

# A row has a folder, then the folders that it may use, and it may also use whatever those may. They
# must be on earlier rows, so there can be no cycle. A subfolder with no row counts as its parent.
set(arrows
  "schema"
  "snapshot/include        schema"
  "snapshot/model          snapshot/include"
  "snapshot/format         snapshot/model"
  "snapshot/arch           snapshot/model"
  "snapshot/program/elf    snapshot/arch"
  "snapshot/program/code   snapshot/program/elf"
  "snapshot/program/debug  snapshot/program/elf"
  "snapshot/program        snapshot/program/code snapshot/program/debug snapshot/format"
  "snapshot/capture/types  snapshot/program"
  "snapshot/capture/safety snapshot/capture/types"
  "snapshot/capture        snapshot/capture/safety"
  "snapshot/inspect        snapshot/program/debug snapshot/format"
  "snapshot                snapshot/capture"
  "runtime/include         snapshot"
  "runtime/arch            snapshot"
  "runtime/memory          runtime/arch runtime/include"
  "runtime/trace           runtime/memory"
  "runtime/spans           runtime/trace"
  "runtime/outside         runtime/memory"
  "runtime/process         runtime/outside"
  "runtime/coroutine       runtime/process runtime/trace"
  "runtime/external        runtime/include"
  "runtime/check           runtime/include"
  "runtime/store           runtime/include"
  "runtime/store/sqlite    runtime/store"
  "runtime/store/postgres  runtime/store runtime/memory"
  "runtime/schedule        runtime/include"
  "runtime/values          runtime/coroutine runtime/store"
  "runtime/task            runtime/values"
  "runtime/engine          runtime/task runtime/schedule"
  "runtime/testing         runtime/engine"
  "gpu/include             schema"
  "gpu/common              gpu/include"
  "gpu/cpu                 gpu/common"
  "gpu/cuda                gpu/cpu"
  "gpu                     gpu/cuda"
  "replay/include          runtime/include"
  "replay/text             schema"
  "replay/source           gpu"
  "replay/trace            replay/include replay/source replay/text"
  "replay/analysis         replay/include gpu/common"
  "replay/report           replay/source replay/text"
  "replay                  replay/trace replay/analysis replay/report"
  "cli/common              schema"
  "cli/query               runtime/values runtime/store/postgres snapshot/inspect"
  "cli/inspect             cli/common replay/text snapshot/inspect"
  "cli/replay              cli/common replay"
  "cli/trace               cli/common replay"
  "cli/tasks               cli/inspect cli/query"
  "cli                     cli/replay cli/trace cli/tasks")

foreach(row IN LISTS arrows)
  separate_arguments(row UNIX_COMMAND "${row}")
  list(POP_FRONT row folder)
  foreach(used IN LISTS row)
    if(NOT DEFINED uses_${used})
      message(FATAL_ERROR "${folder} uses ${used}, which is on no earlier row")
    endif()
    list(APPEND uses_${folder} ${uses_${used}})
  endforeach()
  list(APPEND uses_${folder} ${folder})
  string(REGEX MATCH "^[^/]+" top ${folder})
  list(APPEND patterns ${top}/*.?pp ${top}/*.cu ${top}/*.cuh)
endforeach()
file(GLOB_RECURSE files RELATIVE ${CMAKE_SOURCE_DIR} ${patterns})

# Sets `folder_of_<name>` for each name by which a file can be included.
foreach(file IN LISTS files)
  set(folder ${file})
  while(folder AND NOT DEFINED uses_${folder})
    cmake_path(GET folder PARENT_PATH folder)
  endwhile()
  if(NOT folder)
    message(FATAL_ERROR "${file} is in a folder that has no row")
  endif()
  string(REGEX REPLACE ".*/include/" "" public_name ${file})
  set(folder_of_${file} ${folder})
  set(folder_of_${public_name} ${folder})
endforeach()

foreach(file IN LISTS files)
  file(STRINGS ${file} headers REGEX "^#include")
  list(TRANSFORM headers REPLACE "^#include .([^\">]+).*" "\\1")
  foreach(header IN LISTS headers)
    if(DEFINED folder_of_${header} AND NOT folder_of_${header} IN_LIST uses_${folder_of_${file}})
      message(SEND_ERROR "${file} includes ${header}, but ${folder_of_${file}} may not use "
                         "${folder_of_${header}}")
    endif()
  endforeach()
endforeach()
