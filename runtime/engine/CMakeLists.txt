target_sources(perdure_perdure PRIVATE
  attempt.cpp committer.cpp crash_reporter.cpp engine.cpp handle.cpp job_pool.cpp
  recovery.cpp resident_task.cpp runtime.cpp runtime_replay.cpp schedule_task.cpp scheduler.cpp
  snapshot_seal.cpp steps.cpp task_inbox.cpp telemetry.cpp threaded_engine.cpp watchers.cpp)
