target_sources(perdure_store PRIVATE
  checkpoints.cpp claimer.cpp commit.cpp database.cpp entry_encoding.cpp file_watch.cpp journal.cpp
  lifecycle.cpp listing.cpp locked_file.cpp locks.cpp log_index.cpp membership.cpp migration.cpp
  opening.cpp page_scrubbing.cpp pruning.cpp queues.cpp reading.cpp rows.cpp sqlite_connection.cpp
  sync_repairs.cpp task_row.cpp vfs.cpp)
