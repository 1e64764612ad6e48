-- Times that tasks see are microseconds of Unix time, from the workers' clocks. Only leases use the
-- database's. In all the scripts, a name after an at sign is an enumerator: see sql_constants.hpp.
--
-- A table without a primary key has a replica identity, or else a publication would forbid deleting
-- from it. Payloads have no statistics, whose samples would outlast a prune.

CREATE TABLE perdure.store (
  version int NOT NULL,
  joined boolean NOT NULL DEFAULT false
);
ALTER TABLE perdure.store REPLICA IDENTITY FULL;

-- When a worker first polled after the last recovery. The server empties an unlogged table whenever
-- it recovers from a crash or is promoted, and neither need change pg_postmaster_start_time().
CREATE UNLOGGED TABLE perdure.recovery (
  only_row boolean PRIMARY KEY DEFAULT true,
  noticed_at timestamptz NOT NULL
);
INSERT INTO perdure.recovery (noticed_at) VALUES ('-infinity');

-- The installer fills these two from rules.hpp.
CREATE TABLE perdure.control_effects (
  action int, status int, started boolean, cancel_requested boolean, effect text NOT NULL,
  PRIMARY KEY (action, status, started, cancel_requested)
);
CREATE TABLE perdure.cancellations (why text PRIMARY KEY, result text NOT NULL);

CREATE TABLE perdure.definitions (name text COLLATE "C" PRIMARY KEY);

-- One row for each connection that has written.
CREATE TABLE perdure.sessions (
  id bigint PRIMARY KEY,
  -- The last batch that was applied, and what a retry of it is told.
  batch bigint NOT NULL DEFAULT 0,
  answer jsonb,
  expires_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  -- The rest is a worker's. Its one lease covers all of its tasks.
  live boolean NOT NULL DEFAULT false,
  lease interval NOT NULL DEFAULT '0',
  -- Rises when the worker takes stock, so that a poll which it has given up on claims nothing.
  epoch bigint NOT NULL DEFAULT 0,
  worker_id text,
  build_id text COLLATE "C",
  names text[] COLLATE "C"
) WITH (fillfactor = 20);
CREATE INDEX sessions_live ON perdure.sessions (live) WHERE live;

CREATE SEQUENCE perdure.task_keys;
CREATE TABLE perdure.tasks (
  key bigint PRIMARY KEY,
  cookie bigint NOT NULL,
  generation bigint NOT NULL DEFAULT 0,
  owner bigint,
  run bigint NOT NULL DEFAULT 1,
  run_claims bigint NOT NULL DEFAULT 0,
  first_sequence bigint NOT NULL DEFAULT 1,
  run_clock bigint NOT NULL DEFAULT 0,
  inbox_version bigint NOT NULL DEFAULT 0,
  submitted_at bigint NOT NULL,
  start_at bigint,
  deadline bigint,
  -- When it can be claimed. Null while it is held, is in its lane, or waits only for its inbox.
  wake_at bigint,
  ended_at bigint,
  parent bigint,
  spawn_sequence bigint,
  snapshot_position bigint,
  lane uuid NOT NULL,
  priority int NOT NULL,
  crashes int NOT NULL DEFAULT 0,
  input_size int NOT NULL,
  status int NOT NULL DEFAULT @TaskStatus::pending,
  -- It counts against its queue's concurrency.
  started boolean NOT NULL DEFAULT false,
  -- It is due whatever a worker's clock says, and wake_at tells since when.
  woken boolean NOT NULL DEFAULT false,
  attached boolean NOT NULL,
  cancel_requested boolean NOT NULL DEFAULT false,
  distrust_snapshot boolean NOT NULL DEFAULT false,
  id text COLLATE "C" NOT NULL UNIQUE,
  name text COLLATE "C" NOT NULL,
  queue text COLLATE "C" NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  parent_id text,
  build_id text COLLATE "C",
  snapshot_build_id text COLLATE "C",
  diverged_in text[] COLLATE "C" NOT NULL DEFAULT '{}',
  -- The builds that could not read this run's input, in order. They do not start it again.
  deferred_in text[] COLLATE "C" NOT NULL
) WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX tasks_ready ON perdure.tasks (lane, key)
  WHERE status = @TaskStatus::pending AND wake_at IS NULL;
CREATE INDEX tasks_delayed ON perdure.tasks (wake_at)
  WHERE status = @TaskStatus::pending AND wake_at IS NOT NULL;
CREATE INDEX tasks_waiting ON perdure.tasks (name, queue, woken, wake_at)
  WHERE status = @TaskStatus::running AND wake_at IS NOT NULL;
CREATE INDEX tasks_started ON perdure.tasks (queue, tenant) WHERE started;
CREATE INDEX tasks_held ON perdure.tasks (owner, queue) WHERE owner IS NOT NULL;
CREATE INDEX tasks_attached ON perdure.tasks (parent, spawn_sequence) WHERE attached;
CREATE INDEX tasks_deadline ON perdure.tasks (deadline)
  WHERE deadline IS NOT NULL AND status < @TaskStatus::succeeded AND NOT cancel_requested;
CREATE INDEX tasks_ended ON perdure.tasks (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX tasks_deferred ON perdure.tasks (name)
  WHERE deferred_in <> '{}' AND status < @TaskStatus::succeeded AND NOT started;
-- For listing. `run > 0` is always true, and keeps these from queries that do not say so: the
-- functions' plans are cached, and one made for a small table could pick them.
CREATE INDEX tasks_by_status ON perdure.tasks (status, key) WHERE run > 0;
CREATE INDEX tasks_by_name ON perdure.tasks (name, key) WHERE run > 0;
CREATE INDEX tasks_by_queue ON perdure.tasks (queue, key) WHERE run > 0;
CREATE INDEX tasks_by_time ON perdure.tasks ((key / 4096), submitted_at) WHERE run > 0;

CREATE TABLE perdure.payloads (
  task bigint PRIMARY KEY,
  input bytea NOT NULL,
  -- Of the first input's plain form. Null while that is `input` itself.
  first_input_sha256 bytea,
  result bytea,
  -- Of its wire form, if it has Protobuf messages. stored_messages.hpp defines both forms.
  first_wire_sha256 bytea
);
ALTER TABLE perdure.payloads ALTER input SET STATISTICS 0, ALTER result SET STATISTICS 0;
CREATE TABLE perdure.journal (
  task bigint, position bigint, sequence bigint NOT NULL, at bigint NOT NULL, kind int NOT NULL,
  name text NOT NULL, payload bytea NOT NULL,
  PRIMARY KEY (task, position)
);
ALTER TABLE perdure.journal ALTER payload SET STATISTICS 0;
CREATE TABLE perdure.snapshots (
  task bigint PRIMARY KEY, progress bytea NOT NULL, image bytea NOT NULL
);
-- An image is compressed already.
ALTER TABLE perdure.snapshots ALTER image SET STORAGE EXTERNAL;
ALTER TABLE perdure.snapshots ALTER progress SET STATISTICS 0, ALTER image SET STATISTICS 0;
CREATE TABLE perdure.messages (
  task bigint, number bigint, sequence bigint NOT NULL, sent_at bigint NOT NULL, kind int NOT NULL,
  name text NOT NULL, payload bytea NOT NULL,
  idempotency_key text COLLATE "C",
  PRIMARY KEY (task, number)
);
ALTER TABLE perdure.messages ALTER payload SET STATISTICS 0;
CREATE TABLE perdure.signal_keys (
  task bigint, name text COLLATE "C", key text COLLATE "C",
  PRIMARY KEY (task, name, key)
);
CREATE TABLE perdure.published (
  task bigint, name text COLLATE "C", value bytea NOT NULL,
  PRIMARY KEY (task, name)
);
ALTER TABLE perdure.published ALTER value SET STATISTICS 0;

-- Tasks that a worker should look at again: it has lost them, or their inboxes have changed.
CREATE TABLE perdure.notices (session bigint NOT NULL, task bigint NOT NULL);
CREATE INDEX ON perdure.notices (session);
ALTER TABLE perdure.notices REPLICA IDENTITY FULL;
-- Diverged tasks that a worker of another build may try.
CREATE TABLE perdure.offers (session bigint, task bigint, PRIMARY KEY (session, task));
-- Payloads that did not fit in the message of their batch.
CREATE TABLE perdure.staged (
  session bigint, batch bigint, number int, content bytea NOT NULL,
  PRIMARY KEY (session, batch, number)
);
ALTER TABLE perdure.staged ALTER content SET STORAGE EXTERNAL, ALTER content SET STATISTICS 0;
-- Signals that a service's open transaction has sent. No row outlives its transaction.
CREATE TABLE perdure.outbox (
  number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  task bigint NOT NULL, sent_at bigint NOT NULL, name text NOT NULL, key text NOT NULL,
  payload bytea NOT NULL
);

-- Queues, lanes and starts change only under perdure.lock_starts().
CREATE SEQUENCE perdure.turns;
CREATE TABLE perdure.queues (
  name text COLLATE "C" PRIMARY KEY,
  concurrency bigint NOT NULL DEFAULT 0,
  concurrency_per_worker bigint NOT NULL DEFAULT 0,
  concurrency_per_key bigint NOT NULL DEFAULT 0,
  starts bigint NOT NULL DEFAULT 0,
  per bigint NOT NULL DEFAULT 1000000,
  paused boolean NOT NULL DEFAULT false,
  turn bigint NOT NULL DEFAULT nextval('perdure.turns'),
  last_start bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 20);
-- The latest starts of each queue that has a rate.
CREATE TABLE perdure.starts (
  queue text COLLATE "C", number bigint, at bigint NOT NULL,
  PRIMARY KEY (queue, number)
);
-- A lane is the ready tasks of one queue, key, priority and name that the same builds have deferred.
CREATE TABLE perdure.lanes (
  lane uuid PRIMARY KEY,
  -- None of its ready tasks has a lower key.
  head bigint NOT NULL,
  turn bigint NOT NULL,
  priority int NOT NULL,
  -- Its key is at the queue's limit for each key.
  blocked boolean NOT NULL DEFAULT false,
  queue text COLLATE "C" NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  name text COLLATE "C" NOT NULL,
  deferred_in text[] COLLATE "C" NOT NULL DEFAULT '{}'
);
CREATE INDEX lanes_of_tenant ON perdure.lanes (tenant, queue);
CREATE INDEX lanes_in_order ON perdure.lanes (name, queue, deferred_in, priority DESC, turn)
  WHERE NOT blocked;
-- What the next poll has to put in the lanes, so that writers share no row: a task that has become
-- ready or, with no lane, one that has stopped counting against its key.
CREATE TABLE perdure.arrivals (
  task bigint NOT NULL, lane uuid, priority int,
  queue text COLLATE "C" NOT NULL, tenant text COLLATE "C" NOT NULL, name text COLLATE "C",
  deferred_in text[] COLLATE "C" NOT NULL DEFAULT '{}'
);
CREATE INDEX ON perdure.arrivals (task);
ALTER TABLE perdure.arrivals REPLICA IDENTITY FULL;
