-- Deletes tasks that have ended, and what other tables still say of them.

-- Deletes those of args.keys that ended before args.before, and returns how many.
CREATE FUNCTION perdure.prune(args jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  keys bigint[] := perdure.bigints(args->'keys');
BEGIN
  -- `append` locks no task, so a worker that has yet to hear of a termination may be adding entries.
  PERFORM FROM perdure.sessions
  WHERE id = ANY (ARRAY(SELECT session FROM perdure.notices WHERE task = ANY (keys)))
  ORDER BY id FOR SHARE;
  keys := ARRAY(SELECT key FROM perdure.tasks
                WHERE key = ANY (keys) AND (ended_at < (args->'before')::bigint) IS TRUE
                ORDER BY key FOR UPDATE);
  DELETE FROM perdure.tasks WHERE key = ANY (keys);
  DELETE FROM perdure.payloads WHERE task = ANY (keys);
  DELETE FROM perdure.journal WHERE task = ANY (keys);
  DELETE FROM perdure.messages WHERE task = ANY (keys);
  DELETE FROM perdure.signal_keys WHERE task = ANY (keys);
  DELETE FROM perdure.published WHERE task = ANY (keys);
  RETURN cardinality(keys);
END $$;

-- It asks in a way that only the index tasks_ready can answer.
CREATE FUNCTION perdure.has_ready_task(of_lane uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT lane = of_lane FROM perdure.tasks
          WHERE status = @TaskStatus::pending AND wake_at IS NULL AND lane >= of_lane
          ORDER BY lane LIMIT 1) IS TRUE;
END $$;

-- Ends a prune. It deletes the payloads that were sent ahead of a batch which never came, and the
-- queue keys that no poll has cleared away, as in a paused queue.
CREATE FUNCTION perdure.sweep() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  empty uuid[] := ARRAY(SELECT lane FROM perdure.lanes WHERE NOT perdure.has_ready_task(lane));
BEGIN
  -- A client that is between its payloads and its batch sends them again.
  DELETE FROM perdure.staged p WHERE (
    SELECT live AND expires_at > clock_timestamp() AND s.batch < p.batch
    FROM perdure.sessions s WHERE id = p.session) IS NOT TRUE;

  PERFORM perdure.lock_starts();
  DELETE FROM perdure.lanes WHERE lane = ANY (empty) AND NOT perdure.has_ready_task(lane);
  DELETE FROM perdure.arrivals a WHERE CASE WHEN lane IS NOT NULL THEN NOT perdure.has_ready_task(lane)
    ELSE NOT EXISTS (SELECT FROM perdure.lanes WHERE tenant = a.tenant AND queue = a.queue) END;
END $$;
