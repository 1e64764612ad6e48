-- Every write but `append` is one CALL of this procedure, which commits before it answers. So no
-- lock is ever held while the server waits for a client, and a frozen one holds up nobody.
CREATE PROCEDURE perdure.run(operation text, args jsonb, blob bytea, INOUT answer text,
                             INOUT inputs bytea) LANGUAGE plpgsql AS $$
DECLARE
  syncing text := current_setting('synchronous_commit');
  ignored text;
BEGIN
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  END IF;

  PERFORM perdure.check_version(args);
  CASE operation
  WHEN 'commit' THEN answer := perdure.commit_batch(args, blob);
  WHEN 'poll' THEN
    answer := perdure.tend(args);
    ignored := set_config('synchronous_commit', 'off', true);
    COMMIT AND CHAIN;
    SELECT c.answer, c.inputs INTO answer, inputs FROM perdure.claim(args) c;
    ignored := set_config('synchronous_commit', 'off', true);
    COMMIT AND CHAIN;
    -- A generation must never be given twice, so claims are synced: by one more write, now that
    -- their locks are free.
    IF inputs IS NOT NULL THEN
      ignored := perdure.renew(args);
    END IF;
  WHEN 'stage' THEN PERFORM perdure.stage(args, blob);
  WHEN 'enrol' THEN answer := perdure.enrol(args);
  WHEN 'join' THEN answer := perdure.join_store(args);
  WHEN 'leave' THEN answer := perdure.leave_store(args);
  WHEN 'close' THEN PERFORM perdure.forget_sessions(ARRAY[(args->'session')::bigint]);
  WHEN 'crash' THEN answer := perdure.record_crash(args, blob);
  WHEN 'prune' THEN answer := perdure.prune(args);
  WHEN 'sweep' THEN
    PERFORM perdure.sweep();
    ignored := set_config('synchronous_commit', 'off', true);
    COMMIT AND CHAIN;
    PERFORM perdure.make_commit_wait();
  WHEN 'queue' THEN answer := perdure.set_queue(args);
  END CASE;

  -- Nobody ends the lease of a session whose row is locked. The time that took is not silence.
  IF operation IN ('commit', 'stage') AND clock_timestamp() > now() + interval '100 ms' THEN
    UPDATE perdure.sessions SET expires_at = clock_timestamp() + lease
    WHERE id = (args->'session')::bigint;
  END IF;
  IF args->'sync' = 'false' THEN
    ignored := set_config('synchronous_commit', 'off', true);
  ELSIF syncing = 'off' THEN
    ignored := set_config('synchronous_commit', 'on', true);
  END IF;
  -- Only a warning tells the client that the wait for a synchronous standby was cancelled.
  ignored := set_config('client_min_messages', 'warning', true);
  COMMIT;
END $$;

-- A backend keeps its plans while the tables grow, so they must follow indexes whatever the
-- statistics say. A wait for a lock ends, and is retried, before the client gives up on the server.
DO $$
DECLARE
  entry regproc;
BEGIN
  FOREACH entry IN ARRAY '{perdure.commit_batch, perdure.append, perdure.tend, perdure.claim,
    perdure.renew, perdure.enrol, perdure.join_store, perdure.leave_store, perdure.record_crash,
    perdure.stage, perdure.prune, perdure.sweep, perdure.set_queue, perdure.answer_service,
    perdure.empty_outbox}'::regproc[]
  LOOP
    EXECUTE format('ALTER FUNCTION %s SET plan_cache_mode = force_generic_plan SET jit = off
                    SET enable_seqscan = off SET enable_bitmapscan = off', entry);
    IF entry NOT IN ('perdure.answer_service'::regproc, 'perdure.empty_outbox'::regproc) THEN
      EXECUTE format('ALTER FUNCTION %s SET lock_timeout = 20000', entry);
    END IF;
  END LOOP;
END $$;
