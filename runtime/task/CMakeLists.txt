target_sources(perdure_perdure PRIVATE
  execution.cpp execution_commands.cpp execution_waits.cpp failures.cpp journal.cpp
  port.cpp progress.cpp reexecution.cpp)
