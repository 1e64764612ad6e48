-- Leases, and the claiming of tasks that have started.

-- Frees a worker's tasks, except those in `kept`. The caller has locked its session.
CREATE FUNCTION perdure.free_tasks(holder bigint, kept bigint[], now bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  keys bigint[] := ARRAY(SELECT key FROM perdure.tasks
    WHERE owner = holder AND key NOT IN (SELECT unnest(kept)) ORDER BY key + 0 FOR UPDATE);
BEGIN
  IF keys <> '{}' THEN
    UPDATE perdure.tasks SET owner = NULL, woken = true, wake_at = now WHERE key = ANY (keys);
    INSERT INTO perdure.notices SELECT holder, unnest(keys);
    PERFORM perdure.wake_workers();
  END IF;
END $$;

-- A crash of the server loses the latest commits that were not synced. Their worker is then ahead
-- of the journals, so it loses its tasks.
CREATE FUNCTION perdure.lock_session(args jsonb) RETURNS perdure.sessions LANGUAGE plpgsql AS $$
DECLARE
  me perdure.sessions;
BEGIN
  -- An upgrade deletes every session, so a call that was waiting for its locks comes here next.
  PERFORM perdure.check_version(args);
  INSERT INTO perdure.sessions AS s (id) VALUES ((args->'session')::bigint)
  ON CONFLICT (id) DO UPDATE SET expires_at = clock_timestamp() + s.lease RETURNING * INTO me;
  IF me.batch < (args->'acknowledged')::bigint THEN
    PERFORM perdure.free_tasks(me.id, '{}', (args->'now')::bigint);
    UPDATE perdure.sessions SET batch = (args->'acknowledged')::bigint WHERE id = me.id
    RETURNING * INTO me;
  END IF;
  RETURN me;
END $$;

CREATE FUNCTION perdure.forget_sessions(ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM perdure.sessions WHERE id = ANY (ids);
  DELETE FROM perdure.notices WHERE session = ANY (ids);
  DELETE FROM perdure.offers WHERE session = ANY (ids);
  DELETE FROM perdure.staged WHERE session = ANY (ids);
END $$;

-- Makes the session a worker's, or takes stock after a poll whose answer was lost: it frees what
-- the worker does not know that it holds. Returns [task, generation, inbox version] of the rest.
CREATE FUNCTION perdure.enrol(args jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  me perdure.sessions := perdure.lock_session(args);
BEGIN
  IF me.epoch > (args->'epoch')::bigint THEN
    RAISE query_canceled USING MESSAGE = 'the worker has given up on this call';
  END IF;
  me.lease := (args->'lease')::bigint * interval '1 microsecond';
  UPDATE perdure.sessions SET live = true, lease = me.lease,
    expires_at = clock_timestamp() + me.lease, epoch = (args->'epoch')::bigint,
    worker_id = args->>'worker_id', build_id = args->>'build_id',
    names = ARRAY(SELECT DISTINCT jsonb_array_elements_text(args->'names'))
  WHERE id = me.id;
  PERFORM perdure.free_tasks(me.id, perdure.bigints(args->'held'), (args->'now')::bigint);
  RETURN (SELECT jsonb_agg(jsonb_build_array(key, generation, inbox_version))
          FROM perdure.tasks WHERE owner = me.id);
END $$;

CREATE FUNCTION perdure.join_store(args jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  names text[] := ARRAY(SELECT jsonb_array_elements_text(args->'names') ORDER BY 1);
  deferred record;
BEGIN
  PERFORM perdure.enrol(args);
  UPDATE perdure.store SET joined = true WHERE NOT joined;
  INSERT INTO perdure.definitions SELECT unnest(names) ON CONFLICT DO NOTHING;
  PERFORM perdure.unpark(key, 0) FROM (
    SELECT key FROM perdure.tasks
    WHERE run > 0 AND status IN (@TaskStatus::diverged, @TaskStatus::crashed)
      AND (name = ANY (names)) IS TRUE
      AND (status = @TaskStatus::diverged OR build_id <> args->>'build_id')
    ORDER BY key + 0 FOR UPDATE) parked;
  -- Other builds see these already.
  FOR deferred IN SELECT key, deferred_in FROM perdure.tasks
    WHERE deferred_in <> '{}' AND status < @TaskStatus::succeeded AND NOT started
      AND name = ANY (names)
      AND args->>'build_id' = ANY (deferred_in)
    ORDER BY key + 0 FOR UPDATE
  LOOP
    UPDATE perdure.payloads SET result = NULL WHERE task = deferred.key;
    PERFORM perdure.arrive(
      perdure.keep_from(deferred.key, array_remove(deferred.deferred_in, args->>'build_id')));
  END LOOP;
  PERFORM perdure.forget_sessions(ARRAY(
    SELECT id FROM perdure.sessions WHERE NOT live AND expires_at < now() - interval '7 days'
    FOR UPDATE SKIP LOCKED));
  RETURN NULL;
END $$;

CREATE FUNCTION perdure.leave_store(args jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  me perdure.sessions := perdure.lock_session(args);
BEGIN
  IF me.epoch <= (args->'epoch')::bigint THEN
    UPDATE perdure.sessions SET live = false, epoch = (args->'epoch')::bigint WHERE id = me.id;
    PERFORM perdure.free_tasks(me.id, '{}', (args->'now')::bigint);
    DELETE FROM perdure.notices WHERE session = me.id;
    -- Others may have been leaving tasks to this worker's build.
    PERFORM perdure.wake_workers();
  END IF;
  RETURN NULL;
END $$;

CREATE FUNCTION perdure.record_crash(args jsonb, reason bytea) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  t perdure.tasks;
BEGIN
  SELECT * INTO t FROM perdure.tasks WHERE key = (args->'task')::bigint FOR UPDATE;
  IF t.owner = (args->'session')::bigint AND t.generation = (args->'generation')::bigint THEN
    UPDATE perdure.tasks SET crashes = crashes + 1,
      distrust_snapshot = distrust_snapshot OR (args->'distrust_snapshot')::boolean
    WHERE key = t.key;
    IF t.crashes + 1 >= (args->'limit')::bigint THEN
      PERFORM perdure.park(t.key, @TaskStatus::crashed, reason);
      PERFORM perdure.tell_owner(t.owner, t.key);
    END IF;
  END IF;
  RETURN NULL;
END $$;

-- Returns false if the worker has taken stock since it sent this.
CREATE FUNCTION perdure.renew(args jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  UPDATE perdure.sessions SET live = true, expires_at = clock_timestamp() + lease
  WHERE id = (args->'session')::bigint AND epoch = (args->'epoch')::bigint;
  RETURN FOUND;
END $$;

CREATE FUNCTION perdure.next_deadline() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT deadline FROM perdure.tasks
          WHERE deadline IS NOT NULL AND status < @TaskStatus::succeeded AND NOT cancel_requested
          ORDER BY deadline LIMIT 1);
END $$;

-- The first transaction of a poll, which is the one that may wait for locks.
CREATE FUNCTION perdure.tend(args jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  me bigint := args->'session';
  now bigint := args->'now';
  task_key bigint;
  back_since timestamptz := (SELECT noticed_at FROM perdure.recovery WHERE only_row);
  silent bigint;
  late bigint[];
BEGIN
  PERFORM perdure.renew(args) FROM perdure.sessions
  WHERE id = me AND (NOT live OR expires_at < clock_timestamp() + lease * 0.75);

  -- No worker could renew while the server was away, so each gets one lease from its return.
  IF back_since IS NULL THEN
    back_since := clock_timestamp();
    INSERT INTO perdure.recovery (noticed_at) VALUES (back_since) ON CONFLICT DO NOTHING;
  END IF;
  back_since := greatest(back_since, pg_postmaster_start_time());
  FOR silent IN SELECT id FROM perdure.sessions
    WHERE live AND id <> me AND greatest(expires_at, back_since + lease) < clock_timestamp()
    FOR UPDATE SKIP LOCKED
  LOOP
    UPDATE perdure.sessions SET live = false WHERE id = silent;
    PERFORM perdure.free_tasks(silent, '{}', now);
  END LOOP;

  IF perdure.next_deadline() <= now THEN
    late := ARRAY(SELECT key FROM perdure.tasks
                  WHERE deadline <= now AND status < @TaskStatus::succeeded AND NOT cancel_requested
                  ORDER BY deadline LIMIT 1000);
    PERFORM perdure.lock_tasks('{}', late);
    FOREACH task_key IN ARRAY late LOOP
      PERFORM perdure.control(t, @Control::Action::cancel, 'deadline', now)
        FROM perdure.tasks t WHERE key = task_key;
    END LOOP;
  END IF;
  RETURN NULL;
END $$;

-- The stretches of the index tasks_waiting from which a worker may claim. Those up to `due_by` are
-- due. `rivals` are the other builds with a live worker for the name.
CREATE FUNCTION perdure.waiting_lines(me perdure.sessions, now bigint)
RETURNS TABLE (name text, queue text, woken boolean, due_by bigint, room bigint, rivals text[])
LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY WITH RECURSIVE hop (name, queue) AS (
    SELECT unnest(me.names) COLLATE "C", NULL COLLATE "C"
    UNION ALL
    SELECT hop.name, next.queue FROM hop, LATERAL (
      SELECT queue FROM perdure.tasks
      WHERE status = @TaskStatus::running AND wake_at IS NOT NULL AND name = hop.name
        AND queue > coalesce(hop.queue, '')
      ORDER BY queue LIMIT 1) next
  ), lines AS MATERIALIZED (
    SELECT name, queue, perdure.room_in_worker(queue, me.id) AS room,
      ARRAY(SELECT build_id FROM perdure.sessions
            WHERE live AND build_id <> me.build_id AND hop.name = ANY (names)) AS rivals
    FROM hop WHERE queue IS NOT NULL)
  SELECT name, queue, woken, due_by, room, rivals
  FROM lines, (VALUES (true, 9223372036854775807), (false, now)) AS kind (woken, due_by)
  WHERE room IS DISTINCT FROM 0;
END $$;

-- Whether a due task is still left to the build that wrote its snapshot.
CREATE FUNCTION perdure.reserved(t perdure.tasks, rivals text[], now bigint, patience bigint)
RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
  SELECT (t.snapshot_build_id = ANY (rivals) AND NOT t.distrust_snapshot
          AND t.snapshot_build_id <> ALL (t.diverged_in)
          AND t.wake_at > now - patience AND t.wake_at < now + patience) IS TRUE
$$;

CREATE FUNCTION perdure.next_wake(me perdure.sessions, now bigint, patience bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT min(least(
      (SELECT now FROM perdure.tasks t
       WHERE status = @TaskStatus::running AND t.name = l.name AND t.queue = l.queue
         AND t.woken = l.woken
         AND wake_at <= l.due_by AND NOT perdure.reserved(t, l.rivals, now, patience)
       ORDER BY wake_at LIMIT 1),
      (SELECT least(wake_at, now) + patience FROM perdure.tasks t
       WHERE l.rivals <> '{}' AND status = @TaskStatus::running AND t.name = l.name
         AND t.queue = l.queue
         AND t.woken = l.woken AND wake_at <= l.due_by
       ORDER BY wake_at LIMIT 1),
      (SELECT wake_at FROM perdure.tasks t
       WHERE status = @TaskStatus::running AND t.name = l.name AND t.queue = l.queue
         AND t.woken = l.woken
         AND wake_at > l.due_by
       ORDER BY wake_at LIMIT 1)))
    FROM perdure.waiting_lines(me, now) l);
END $$;

CREATE FUNCTION perdure.wake_tasks(haul perdure.haul, me perdure.sessions, now bigint,
                                   patience bigint) RETURNS perdure.haul LANGUAGE plpgsql AS $$
DECLARE
  next_at bigint := perdure.next_wake(me, now, patience);
  most int := haul.room;
  due record;
BEGIN
  IF next_at <= now AND most > 0 THEN
    FOR due IN SELECT c.key, l.queue, l.room FROM perdure.waiting_lines(me, now) l, LATERAL (
        SELECT key, wake_at FROM perdure.tasks t
        WHERE status = @TaskStatus::running AND t.name = l.name AND t.queue = l.queue
          AND t.woken = l.woken
          AND wake_at <= l.due_by AND NOT perdure.reserved(t, l.rivals, now, patience)
        ORDER BY wake_at LIMIT least(most, l.room) FOR UPDATE SKIP LOCKED) c
      ORDER BY c.wake_at, c.key
    LOOP
      CONTINUE WHEN due.room IS NOT NULL AND perdure.room_in_worker(due.queue, me.id) = 0;
      haul := perdure.take(haul, due.key, me);
      EXIT WHEN haul.room = 0;
    END LOOP;
    next_at := perdure.next_wake(me, now, patience);
  END IF;
  haul.next_at := least(haul.next_at, next_at);
  RETURN haul;
END $$;

CREATE FUNCTION perdure.take_offers(haul perdure.haul, me perdure.sessions, now bigint)
RETURNS perdure.haul LANGUAGE plpgsql AS $$
DECLARE
  task_key bigint;
  t perdure.tasks;
BEGIN
  FOR task_key IN SELECT task FROM perdure.offers WHERE session = me.id ORDER BY task LOOP
    IF haul.room = 0 THEN
      haul.next_at := now;
      EXIT;
    END IF;
    SELECT * INTO t FROM perdure.tasks WHERE key = task_key FOR UPDATE SKIP LOCKED;
    CONTINUE WHEN NOT FOUND AND EXISTS (SELECT FROM perdure.tasks WHERE key = task_key);
    IF t.status = @TaskStatus::diverged AND me.build_id <> ALL (t.diverged_in) THEN
      CONTINUE WHEN perdure.room_in_worker(t.queue, me.id) = 0;
      UPDATE perdure.payloads SET result = NULL WHERE task = task_key;
      haul := perdure.take(haul, task_key, me);
    END IF;
    DELETE FROM perdure.offers WHERE session = me.id AND task = task_key;
  END LOOP;
  RETURN haul;
END $$;

-- The second transaction of a poll. `answer` is null if the worker has to take stock first.
-- `inputs` are those of the claims, end to end, and null if there are no claims.
CREATE FUNCTION perdure.claim(args jsonb, OUT answer jsonb, OUT inputs bytea)
LANGUAGE plpgsql AS $$
DECLARE
  now bigint := args->'now';
  me perdure.sessions;
  haul perdure.haul := ROW('{}'::bigint[], (args->'room')::int, (args->'input_room')::bigint,
                           perdure.next_deadline());
  news jsonb;
  claims jsonb;
BEGIN
  SELECT * INTO me FROM perdure.sessions WHERE id = (args->'session')::bigint;
  IF NOT FOUND OR me.epoch <> (args->'epoch')::bigint OR me.batch < (args->'acknowledged')::bigint
  THEN
    RETURN;
  END IF;

  -- As `enrol` returns them, with generation 0 for a task that is no longer this worker's.
  WITH taken AS (DELETE FROM perdure.notices WHERE session = me.id RETURNING task)
  SELECT jsonb_agg(coalesce(
    (SELECT CASE owner WHEN me.id THEN jsonb_build_array(key, generation, inbox_version) END
     FROM perdure.tasks WHERE key = task), jsonb_build_array(task, 0, 0)))
  INTO news FROM (SELECT DISTINCT task FROM taken) noticed;

  IF haul.room > 0 THEN
    haul := perdure.take_offers(haul, me, now);
    haul := perdure.wake_tasks(haul, me, now, (args->'patience')::bigint);
    haul := perdure.start_tasks(haul, me, now);
  END IF;
  IF haul.keys <> '{}' THEN
    SELECT jsonb_agg(t.claim ORDER BY n),
      string_agg((SELECT input FROM perdure.payloads WHERE task = k), '' ORDER BY n)
    INTO claims, inputs
    FROM unnest(haul.keys) WITH ORDINALITY AS taken (k, n), LATERAL (
      SELECT jsonb_build_array(key, generation, id, name, cookie, input_size, first_sequence,
        coalesce((SELECT position + 1 FROM perdure.journal WHERE task = k
                  ORDER BY position DESC LIMIT 1), 0),
        run_claims > 1, snapshot_build_id, distrust_snapshot, inbox_version, run_clock,
        EXISTS (SELECT FROM perdure.queues q
                WHERE q.name = tasks.queue AND q.concurrency_per_worker > 0)) AS claim
      FROM perdure.tasks WHERE key = k LIMIT 1) t;
  END IF;
  IF claims IS NOT NULL OR news IS NOT NULL THEN
    IF NOT perdure.renew(args) THEN
      RAISE query_canceled USING MESSAGE = 'the worker has given up on this poll';
    END IF;
  END IF;
  answer := jsonb_build_object('claims', claims, 'news', news, 'next_at', haul.next_at);
END $$;
