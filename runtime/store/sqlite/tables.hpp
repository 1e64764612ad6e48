#pragma once

// The format of a store. docs/store-format.md explains it.

#include <cstdint>

namespace perdure::detail::sqlite_store {

/// "PRDR"
inline constexpr std::int64_t application_id = 0x50524452;
inline constexpr std::int64_t format_version = 2;
/// The earliest that can be read and migrated.
inline constexpr std::int64_t first_format_version = 1;

inline constexpr const char* table_definitions = R"(
CREATE TABLE worker (number INTEGER NOT NULL, id TEXT NOT NULL);
INSERT INTO worker VALUES (0, '');
CREATE TABLE builds (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE definitions (name TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE tasks (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  status INTEGER NOT NULL,
  started INTEGER NOT NULL DEFAULT 0,
  held INTEGER NOT NULL DEFAULT 0,
  generation INTEGER NOT NULL DEFAULT 0,
  build INTEGER,
  due INTEGER,
  inbox_version INTEGER NOT NULL DEFAULT 0,
  cancel_requested INTEGER NOT NULL DEFAULT 0,
  crashes INTEGER NOT NULL DEFAULT 0,
  distrust_snapshot INTEGER NOT NULL DEFAULT 0,
  run INTEGER NOT NULL DEFAULT 1,
  run_claimed INTEGER NOT NULL DEFAULT 0,
  first_sequence INTEGER NOT NULL DEFAULT 1,
  run_clock INTEGER NOT NULL DEFAULT 0,
  parent INTEGER,
  parent_sequence INTEGER NOT NULL,
  ended_at INTEGER,
  submitted_at INTEGER NOT NULL,
  lag INTEGER NOT NULL,
  cookie INTEGER NOT NULL,
  priority INTEGER NOT NULL,
  start_at INTEGER,
  deadline INTEGER,
  id TEXT NOT NULL,
  name TEXT NOT NULL,
  queue TEXT NOT NULL,
  queue_key TEXT NOT NULL,
  parent_id TEXT NOT NULL);
CREATE UNIQUE INDEX tasks_by_id ON tasks (id);
CREATE INDEX tasks_by_status ON tasks (status);
CREATE INDEX tasks_by_name ON tasks (name);
CREATE INDEX tasks_by_queue ON tasks (queue);
CREATE INDEX tasks_ready ON tasks (queue, queue_key, name, priority DESC)
  WHERE status = @TaskStatus::pending AND due IS NULL;
CREATE INDEX tasks_due ON tasks (status, name, queue, due) WHERE due IS NOT NULL;
CREATE INDEX tasks_held ON tasks (queue) WHERE held;
CREATE INDEX tasks_expiring ON tasks (deadline)
  WHERE deadline IS NOT NULL AND ended_at IS NULL AND NOT cancel_requested;
CREATE INDEX tasks_attached ON tasks (parent, parent_sequence) WHERE parent IS NOT NULL;
CREATE INDEX tasks_ended ON tasks (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX tasks_lagging ON tasks (lag) WHERE lag > 0;

CREATE TABLE inputs (task INTEGER PRIMARY KEY, payload TEXT NOT NULL);
CREATE TABLE continued_inputs (task INTEGER PRIMARY KEY, payload TEXT NOT NULL);
CREATE TABLE results (task INTEGER PRIMARY KEY, payload TEXT NOT NULL);
CREATE TABLE snapshots (
  task INTEGER PRIMARY KEY, position INTEGER NOT NULL, build_id TEXT NOT NULL,
  progress BLOB NOT NULL, image BLOB NOT NULL);
CREATE TABLE journal (
  task INTEGER, length INTEGER, position INTEGER NOT NULL, entries BLOB NOT NULL,
  PRIMARY KEY (task, length));
CREATE TABLE journal_log (number INTEGER PRIMARY KEY, records BLOB NOT NULL);
INSERT INTO journal_log VALUES (1, x'');
CREATE TABLE messages (
  task INTEGER, number INTEGER, kind INTEGER NOT NULL, sequence INTEGER NOT NULL,
  sent_at INTEGER NOT NULL, name TEXT NOT NULL, payload TEXT NOT NULL,
  idempotency_key TEXT NOT NULL DEFAULT '', PRIMARY KEY (task, number));
CREATE TABLE signal_keys (
  task INTEGER, name TEXT, key TEXT, PRIMARY KEY (task, name, key)) WITHOUT ROWID;
CREATE TABLE published (task INTEGER, name TEXT, payload TEXT NOT NULL, PRIMARY KEY (task, name));
CREATE TABLE notices (number INTEGER PRIMARY KEY, task INTEGER NOT NULL);
CREATE TABLE deferred (task INTEGER PRIMARY KEY);
CREATE TABLE pruned (task INTEGER PRIMARY KEY);

CREATE TABLE queues (
  name TEXT PRIMARY KEY,
  concurrency INTEGER NOT NULL DEFAULT 0,
  concurrency_per_worker INTEGER NOT NULL DEFAULT 0,
  concurrency_per_key INTEGER NOT NULL DEFAULT 0,
  starts INTEGER NOT NULL DEFAULT 0,
  per INTEGER NOT NULL DEFAULT 1000000,
  paused INTEGER NOT NULL DEFAULT 0,
  pending INTEGER NOT NULL DEFAULT 0,
  started INTEGER NOT NULL DEFAULT 0,
  turns INTEGER NOT NULL DEFAULT 0,
  served INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TABLE queue_keys (
  queue TEXT, key TEXT, started INTEGER NOT NULL, PRIMARY KEY (queue, key)) WITHOUT ROWID;
CREATE TABLE lanes (
  queue TEXT, key TEXT, name TEXT, task INTEGER NOT NULL, priority INTEGER NOT NULL,
  turn INTEGER NOT NULL, saturated INTEGER NOT NULL, PRIMARY KEY (queue, key, name)) WITHOUT ROWID;
CREATE INDEX lanes_open ON lanes (name, queue, priority DESC, turn) WHERE NOT saturated;
CREATE TABLE recent_starts (
  queue TEXT, number INTEGER, at INTEGER NOT NULL, PRIMARY KEY (queue, number)) WITHOUT ROWID;
)";

}  // namespace perdure::detail::sqlite_store
