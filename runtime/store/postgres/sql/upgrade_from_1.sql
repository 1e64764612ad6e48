-- The body of a DO block that takes a store from version 1 to what the other scripts create. The
-- installer puts the functions and the rules in the place of the name between at signs.
DECLARE
  store_owner regrole := (SELECT relowner FROM pg_class WHERE oid = 'perdure.store'::regclass);
  callers oid[];
  item record;
  alive text;
BEGIN
  -- Upgrades take turns.
  PERFORM pg_advisory_xact_lock(1885696612, 2);
  IF (SELECT version FROM perdure.store) <> 1 THEN
    RETURN;
  ELSIF NOT pg_has_role(store_owner, 'MEMBER') THEN
    RAISE insufficient_privilege USING MESSAGE = format(
      'permission denied: open it once as its owner, the role %s', store_owner);
  END IF;
  -- So that the owner also owns what is new.
  PERFORM set_config('role', pg_get_userbyid(store_owner), true);

  -- The first look takes no lock, so that a refusal holds up no worker. One whose lease ran out
  -- shortly before the server started may be about to connect again.
  FOR look IN 1..2 LOOP
    SELECT string_agg(worker_id, ', ' ORDER BY worker_id) INTO alive FROM perdure.sessions
    WHERE live AND clock_timestamp() < greatest(
      expires_at, least(pg_postmaster_start_time(), expires_at + interval '1 hour') + lease);
    IF alive IS NOT NULL THEN
      RAISE object_in_use USING MESSAGE = format(
        'workers of perdure 0.1 are alive (%s); stop them first, and wait for the lease of any '
        'that was killed to run out', alive);
    END IF;
    -- In the order in which a batch takes them.
    LOCK perdure.sessions, perdure.store, perdure.tasks, perdure.payloads, perdure.journal,
      perdure.snapshots, perdure.messages, perdure.published, perdure.notices, perdure.staged,
      perdure.outbox, perdure.lanes, perdure.arrivals;
  END LOOP;

  callers := ARRAY(SELECT grantee FROM pg_proc, aclexplode(proacl)
                   WHERE pronamespace = 'perdure'::regnamespace AND proname = 'run' AND grantee <> 0);
  DROP TRIGGER at_commit ON perdure.outbox;
  FOR item IN SELECT unnest('{admit, answer, answer_service, append, arrive, begin_next_run, bigints,
    bytes, cancel_children, change, claim, commit_batch, conclude, control, deliver, drop_snapshot,
    empty_outbox, end_task, enrol, forget_sessions, free_tasks, join_store, keys_submitted,
    leave_store, lock_session, lock_starts, lock_tasks, next_arrival, next_deadline, next_in_line,
    next_wake, openings, park, prune, rate_opens_at, record_crash, renew, reserved, room_in_worker,
    run, set_queue, signal, spawn, staged_bytes, start_tasks, stir, submit, take, take_offers,
    tell_owner, tend, unpark, waiting_lines, wake_tasks, wake_workers}'::text[]) AS name
  LOOP
    EXECUTE format('DROP ROUTINE perdure.%I', item.name);
  END LOOP;
  DROP TYPE perdure.haul, perdure.opening;

  -- First, since a publication may forbid what follows.
  ALTER TABLE perdure.store REPLICA IDENTITY FULL;
  ALTER TABLE perdure.notices REPLICA IDENTITY FULL;
  ALTER TABLE perdure.arrivals REPLICA IDENTITY FULL;

  CREATE UNLOGGED TABLE perdure.recovery (
    only_row boolean PRIMARY KEY DEFAULT true,
    noticed_at timestamptz NOT NULL
  );
  INSERT INTO perdure.recovery (noticed_at) VALUES ('-infinity');
  FOR item IN SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    AS role FROM pg_class, aclexplode(relacl) WHERE oid = 'perdure.sessions'::regclass
  LOOP
    EXECUTE format('GRANT %s ON perdure.recovery TO %s', item.privilege_type, item.role);
  END LOOP;

  -- Without a default, it also stops a submit of version 1 that is waiting for these locks.
  ALTER TABLE perdure.tasks ADD deferred_in text[] COLLATE "C" NOT NULL DEFAULT '{}';
  ALTER TABLE perdure.tasks ALTER deferred_in DROP DEFAULT;
  CREATE INDEX tasks_deferred ON perdure.tasks (name)
    WHERE deferred_in <> '{}' AND status < @TaskStatus::succeeded AND NOT started;
  ALTER TABLE perdure.arrivals ADD deferred_in text[] COLLATE "C" NOT NULL DEFAULT '{}';
  ALTER TABLE perdure.lanes ADD deferred_in text[] COLLATE "C" NOT NULL DEFAULT '{}';
  DROP INDEX perdure.lanes_in_order;
  CREATE INDEX lanes_in_order ON perdure.lanes (name, queue, deferred_in, priority DESC, turn)
    WHERE NOT blocked;
  ALTER TABLE perdure.payloads ADD first_wire_sha256 bytea;
  ALTER TABLE perdure.messages ADD idempotency_key text COLLATE "C";

  FOR item IN SELECT * FROM (VALUES ('payloads', 'input'), ('payloads', 'result'),
    ('journal', 'payload'), ('snapshots', 'progress'), ('snapshots', 'image'), ('messages', 'payload'),
    ('published', 'value'), ('staged', 'content')) AS payload (of_table, name)
  LOOP
    BEGIN
      -- This rewrites nothing, and drops the samples that have been taken.
      EXECUTE format('ALTER TABLE perdure.%I ALTER %I TYPE bytea', item.of_table, item.name);
      EXECUTE format('ALTER TABLE perdure.%I ALTER %I SET STATISTICS 0', item.of_table, item.name);
    EXCEPTION WHEN feature_not_supported THEN
      -- Someone's view has the column. Each ANALYZE then goes on replacing the samples.
    END;
  END LOOP;
  ALTER TABLE perdure.snapshots ALTER image SET STORAGE EXTERNAL;
  ALTER TABLE perdure.staged ALTER content SET STORAGE EXTERNAL;

  DELETE FROM perdure.staged;
  DELETE FROM perdure.control_effects;
  DELETE FROM perdure.cancellations;
  @functions_and_rules@
  -- Whoever was granted the old functions gets those that this transaction has made.
  FOR item IN SELECT oid::regprocedure AS routine, unnest(callers)::regrole AS role FROM pg_proc
    WHERE pronamespace = 'perdure'::regnamespace AND xmin = pg_current_xact_id()::xid
  LOOP
    EXECUTE format('GRANT EXECUTE ON ROUTINE %s TO %s', item.routine, item.role);
  END LOOP;

  -- These functions expect the plans that run.sql arranges.
  SET LOCAL plan_cache_mode = force_generic_plan;
  SET LOCAL jit = off;
  SET LOCAL enable_seqscan = off;
  PERFORM perdure.free_tasks(id, '{}', 0) FROM perdure.sessions;
  PERFORM perdure.forget_sessions(ARRAY(SELECT id FROM perdure.sessions));
  PERFORM perdure.skip_taken_numbers(ARRAY[key], ARRAY[id]) FROM perdure.tasks WHERE generation = 0;
  UPDATE perdure.store SET version = 2;
END
