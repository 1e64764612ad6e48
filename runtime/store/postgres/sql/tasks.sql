-- What can happen to a task. Rows are found by key alone and tested afterwards, so that no cached
-- plan can prefer another index.

CREATE FUNCTION perdure.staged_bytes(ref jsonb) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT content FROM perdure.staged
          WHERE session = current_setting('perdure.session')::bigint
            AND batch = current_setting('perdure.batch')::bigint AND number = ref::int);
END $$;

-- A payload, given as [offset, size] in the batch's blob or as the number of a staged one.
CREATE FUNCTION perdure.bytes(blob bytea, ref jsonb) RETURNS bytea LANGUAGE sql STABLE AS $$
  SELECT CASE jsonb_typeof(ref) WHEN 'array' THEN substr(blob, (ref->0)::int + 1, (ref->1)::int)
         ELSE perdure.staged_bytes(ref) END
$$;

CREATE FUNCTION perdure.bigints(list jsonb) RETURNS bigint[] LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements(list)::bigint);
END $$;

CREATE FUNCTION perdure.wake_workers() RETURNS void LANGUAGE sql AS $$
  SELECT pg_notify('perdure', '')
$$;

CREATE FUNCTION perdure.tell_owner(owner bigint, task bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO perdure.notices VALUES (owner, task);
  PERFORM pg_notify('perdure_' || owner, '');
END $$;

-- Locks `keys`, and `families` with their parents and attached children. Taking all of a
-- transaction's locks at once and in order is what keeps workers from deadlocking.
CREATE FUNCTION perdure.lock_tasks(keys bigint[], families bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  keys := keys || families
    || ARRAY(SELECT parent FROM perdure.tasks WHERE key = ANY (families) AND attached IS TRUE)
    || ARRAY(SELECT key FROM perdure.tasks WHERE parent = ANY (families) AND attached);
  PERFORM FROM perdure.tasks WHERE key = ANY (keys) ORDER BY key FOR UPDATE;
END $$;

CREATE FUNCTION perdure.arrive(t perdure.tasks) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO perdure.arrivals VALUES (t.key, t.lane, t.priority, t.queue, t.tenant, t.name);
  PERFORM perdure.wake_workers();
END $$;

-- Raises the inbox's version, and tells the task's owner or makes it due. Returns the version.
CREATE FUNCTION perdure.stir(task_key bigint, now bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  t record;
BEGIN
  UPDATE perdure.tasks SET inbox_version = inbox_version + 1, woken = started AND owner IS NULL,
    wake_at = CASE WHEN started AND owner IS NULL THEN least(wake_at, now) ELSE wake_at END
  WHERE key = task_key RETURNING inbox_version, owner, woken INTO t;
  IF t.owner IS NOT NULL THEN
    PERFORM perdure.tell_owner(t.owner, task_key);
  ELSIF t.woken THEN
    PERFORM perdure.wake_workers();
  END IF;
  RETURN t.inbox_version;
END $$;

-- `kind` is a Message::Kind: 1 signal, 2 child_succeeded, 3 child_failed.
CREATE FUNCTION perdure.deliver(task_key bigint, kind int, name text, sequence bigint,
                                payload bytea, now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  number bigint := perdure.stir(task_key, now);
BEGIN
  INSERT INTO perdure.messages VALUES (task_key, number, sequence, now, kind, name, payload);
END $$;

CREATE FUNCTION perdure.drop_snapshot(task_key bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM perdure.snapshots WHERE task = task_key;
  UPDATE perdure.tasks SET snapshot_position = NULL, snapshot_build_id = NULL,
    distrust_snapshot = false
  WHERE key = task_key;
END $$;

-- `t` is locked, here and below.
CREATE FUNCTION perdure.end_task(t perdure.tasks, ending int, outcome bytea, now bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  parent_status int;
BEGIN
  UPDATE perdure.tasks SET status = ending, ended_at = now, owner = NULL, wake_at = NULL,
    woken = false, started = false, attached = false
  WHERE key = t.key;
  UPDATE perdure.payloads SET result = outcome WHERE task = t.key;
  IF t.snapshot_position IS NOT NULL THEN
    PERFORM perdure.drop_snapshot(t.key);
  END IF;
  IF t.started THEN
    INSERT INTO perdure.arrivals (task, queue, tenant) VALUES (t.key, t.queue, t.tenant);
    PERFORM perdure.wake_workers() FROM perdure.queues
    WHERE name = t.queue AND concurrency + concurrency_per_key + concurrency_per_worker > 0;
  END IF;
  PERFORM perdure.cancel_children(t.key, 9223372036854775807, now);
  IF t.attached THEN
    SELECT status INTO parent_status FROM perdure.tasks WHERE key = t.parent FOR UPDATE;
    IF parent_status < 6 OR parent_status = 7 THEN
      PERFORM perdure.deliver(t.parent, CASE ending WHEN 6 THEN 2 ELSE 3 END, '',
                              t.spawn_sequence, outcome, now);
    END IF;
  END IF;
END $$;

-- Carries out a Control::Action, of which 0 is cancel, and returns its ControlEffect. `reason`
-- names the row of perdure.cancellations for a task that this ends.
CREATE FUNCTION perdure.control(t perdure.tasks, asked int, reason text, now bigint) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  chosen text := (SELECT effect FROM perdure.control_effects WHERE action = asked
    AND status = t.status AND started = t.started AND cancel_requested = t.cancel_requested);
BEGIN
  CASE chosen
  WHEN 'end' THEN
    PERFORM perdure.end_task(t, 8,
      (SELECT convert_to(result, 'UTF8') FROM perdure.cancellations WHERE why = reason), now);
    IF t.owner IS NOT NULL THEN
      PERFORM perdure.tell_owner(t.owner, t.key);
    END IF;
  WHEN 'request_cancel' THEN
    UPDATE perdure.tasks SET cancel_requested = true,
      status = CASE status WHEN 3 THEN 2 ELSE status END
    WHERE key = t.key;
    PERFORM perdure.stir(t.key, now);
  WHEN 'pause' THEN
    UPDATE perdure.tasks SET status = 3 WHERE key = t.key;
    PERFORM perdure.stir(t.key, now);
  WHEN 'resume' THEN
    UPDATE perdure.tasks SET status = CASE WHEN started THEN 2 ELSE 1 END WHERE key = t.key;
    PERFORM perdure.stir(t.key, now);
    IF NOT t.started THEN
      PERFORM perdure.arrive(t);
    END IF;
  WHEN 'unpark' THEN
    PERFORM perdure.unpark(t.key, now);
  WHEN 'requeue' THEN
    -- Kinds below 8 are the commands other than `log`, and the four others end a wait. 33 is
    -- step_failed, and 35 step_revived.
    UPDATE perdure.journal SET kind = 35 WHERE task = t.key AND kind = 33 AND position > coalesce(
      (SELECT position FROM perdure.journal WHERE task = t.key AND (kind < 8 OR kind IN (36, 37, 38, 41))
       ORDER BY position DESC LIMIT 1), -1);
    UPDATE perdure.tasks SET status = 1, ended_at = NULL, crashes = 0 WHERE key = t.key;
    UPDATE perdure.payloads SET result = NULL WHERE task = t.key;
    PERFORM perdure.arrive(t);
  ELSE
  END CASE;
  RETURN chosen;
END $$;

CREATE FUNCTION perdure.unpark(task_key bigint, now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE perdure.tasks SET status = 2, crashes = 0, woken = true, wake_at = now, diverged_in = '{}'
  WHERE key = task_key;
  UPDATE perdure.payloads SET result = NULL WHERE task = task_key;
  PERFORM perdure.wake_workers();
END $$;

CREATE FUNCTION perdure.park(task_key bigint, parked int, reason bytea) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE perdure.tasks SET status = parked, owner = NULL WHERE key = task_key;
  UPDATE perdure.payloads SET result = reason WHERE task = task_key;
END $$;

CREATE FUNCTION perdure.cancel_children(task_key bigint, before bigint, now bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  child perdure.tasks;
BEGIN
  FOR child IN SELECT * FROM perdure.tasks
    WHERE parent = task_key AND attached AND spawn_sequence < before
    ORDER BY spawn_sequence FOR UPDATE
  LOOP
    PERFORM perdure.control(child, 0, 'parent', now);
  END LOOP;
END $$;

-- This and the next give replies: [outcome, key, cookie, what an error's message needs].
CREATE FUNCTION perdure.signal(t perdure.tasks, signal_name text, signal_key text, payload bytea,
                               now bigint, deferred boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
  IF signal_key <> '' AND EXISTS (
    SELECT FROM perdure.signal_keys WHERE task = t.key AND name = signal_name AND key = signal_key)
  THEN
    RETURN jsonb_build_array('unchanged', t.key, t.cookie);
  ELSIF t.status >= 6 THEN
    RETURN jsonb_build_array('refused', t.key, t.cookie, t.status);
  ELSIF deferred THEN
    INSERT INTO perdure.outbox (task, sent_at, name, key, payload)
    VALUES (t.key, now, signal_name, signal_key, payload);
  ELSE
    INSERT INTO perdure.signal_keys SELECT t.key, signal_name, signal_key WHERE signal_key <> '';
    PERFORM perdure.deliver(t.key, 1, signal_name, 0, payload, now);
  END IF;
  RETURN jsonb_build_array('changed', t.key, t.cookie);
END $$;

-- Makes a list of tasks in one statement. They are children if `spawner` is a task.
CREATE FUNCTION perdure.submit(list jsonb, blob bytea, now bigint, spawner perdure.tasks)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  replies jsonb;
BEGIN
  WITH given AS MATERIALIZED (
    SELECT s.*, nextval('perdure.task_keys') AS key,
      CASE WHEN s.start_at > now THEN s.start_at END AS wake_at,
      encode(substr(sha256(convert_to(
        jsonb_build_array(s.queue, s.tenant, s.priority, s.name)::text, 'UTF8')), 1, 16), 'hex')::uuid AS lane,
      NOT s.check_name OR NOT (SELECT joined FROM perdure.store)
        OR (SELECT true FROM perdure.definitions d WHERE d.name = s.name) IS TRUE AS known
    FROM jsonb_to_recordset(list) AS s (
      id text, name text, input jsonb, input_size int, cookie bigint, queue text, tenant text,
      priority int, start_at bigint, deadline bigint, check_name boolean, sequence bigint)
  ), made AS (
    -- In the order of their ids, so that two batches with the same ids cannot deadlock.
    INSERT INTO perdure.tasks (key, id, name, cookie, queue, tenant, priority, lane, submitted_at,
      start_at, wake_at, deadline, input_size, parent, parent_id, spawn_sequence, attached)
    SELECT key, id, name, cookie, queue, tenant, priority, lane, now, start_at, wake_at, deadline,
      input_size, spawner.key, spawner.id, sequence, spawner.key IS NOT NULL
    FROM given WHERE known ORDER BY given.id COLLATE "C", given.key
    ON CONFLICT (id) DO NOTHING RETURNING key
  ), tried AS MATERIALIZED (
    SELECT *, key IN (SELECT key FROM made) AS fresh FROM given
  ), inputs AS (
    INSERT INTO perdure.payloads SELECT key, perdure.bytes(blob, input) FROM tried WHERE fresh
  ), arrived AS (
    INSERT INTO perdure.arrivals SELECT min(key), lane, priority, queue, tenant, name
    FROM tried WHERE fresh AND wake_at IS NULL GROUP BY lane, priority, queue, tenant, name
  )
  SELECT jsonb_agg(CASE WHEN fresh THEN jsonb_build_array('changed', key, cookie)
                   ELSE to_jsonb(known) END ORDER BY key) INTO replies FROM tried;

  IF replies @? '$[*][0] ? (@ == "changed")' THEN
    PERFORM perdure.wake_workers();
  END IF;
  IF NOT (replies @> 'true' OR replies @> 'false') THEN
    RETURN replies;
  END IF;
  -- Only a new statement sees the tasks that got in the way.
  SELECT jsonb_agg(CASE WHEN jsonb_typeof(reply) = 'array' THEN reply ELSE coalesce(
      (SELECT jsonb_build_array(
         CASE WHEN t.name = s->>'name' AND (
           SELECT coalesce(first_input_sha256, sha256(input))
           FROM perdure.payloads WHERE task = t.key) = sha256(perdure.bytes(blob, s->'input'))
         THEN 'unchanged' ELSE 'refused' END, t.key, t.cookie, t.name)
       FROM perdure.tasks t WHERE t.id = s->>'id'),
      CASE WHEN reply = 'false' THEN '["unknown", 0, 0]'::jsonb END) END ORDER BY n)
  INTO replies
  FROM ROWS FROM (jsonb_array_elements(list), jsonb_array_elements(replies))
    WITH ORDINALITY AS pair (s, reply, n);
  IF replies @> 'null' THEN
    RAISE serialization_failure USING MESSAGE = 'a task was pruned while its id was submitted';
  END IF;
  RETURN replies;
END $$;

-- Bounds on the keys, past `after`, of the tasks submitted from `since` until `before`. Keys follow
-- time only roughly, since clocks differ, so this asks the index about each block of keys.
CREATE FUNCTION perdure.keys_submitted(after bigint, since bigint, before bigint, OUT low bigint,
                                       OUT high bigint) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
  SELECT coalesce(min(block) * 4096, 0), coalesce(max(block) * 4096 + 4095, 0) INTO low, high
  FROM generate_series((SELECT min(key) / 4096 FROM perdure.tasks WHERE key > after),
                       (SELECT max(key) / 4096 FROM perdure.tasks)) block
  WHERE (SELECT true FROM perdure.tasks WHERE run > 0 AND key / 4096 = block
           AND submitted_at >= since AND submitted_at < before ORDER BY submitted_at LIMIT 1);
END $$;

-- Deletes those of args.keys that ended before args.before, and returns how many.
CREATE FUNCTION perdure.prune(args jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
  keys bigint[] := perdure.bigints(args->'keys');
BEGIN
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
