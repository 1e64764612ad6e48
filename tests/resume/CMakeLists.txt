perdure_test(resume_test resume_test.cpp)

if(TARGET large-state)
  add_dependencies(resume_test large-state)
  foreach(shape vector blocks)
    add_test(NAME "64 MiB saves and resumes as ${shape}" COMMAND large-state ${shape} 64 ${shape}.snap)
  endforeach()
endif()
