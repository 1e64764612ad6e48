target_sources(perdure_replay PRIVATE csv.cpp html.cpp json.cpp summary.cpp table.cpp)

# The page's files become one string, page_text.inc, whenever one of them changes.
function(_perdure_read_page variable)
  set(text "")
  foreach(name IN LISTS ARGN)
    file(READ page/${name} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

_perdure_read_page(PAGE_STYLE page.css)
_perdure_read_page(PAGE_SCRIPT text.js cells.js heat_map.js page.js)
_perdure_read_page(page page.html)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT page_text.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
target_include_directories(perdure_replay PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
