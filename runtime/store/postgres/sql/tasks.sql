-- What can happen to a task. Rows are found by key alone and tested afterwards, so that no cached
-- plan can prefer another index.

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
  INSERT INTO perdure.arrivals
  VALUES (t.key, t.lane, t.priority, t.queue, t.tenant, t.name, t.deferred_in);
  PERFORM perdure.wake_workers();
END $$;

CREATE FUNCTION perdure.lane_of(queue text, tenant text, priority int, name text, deferred_in text[])
RETURNS uuid LANGUAGE sql STABLE AS $$
  SELECT encode(substr(sha256(convert_to(
    (jsonb_build_array(queue, tenant, priority, name) || to_jsonb(deferred_in))::text, 'UTF8')),
    1, 16), 'hex')::uuid
$$;

-- Sets the builds that do not start a task, which moves it to another lane. Returns its new row.
CREATE FUNCTION perdure.keep_from(task_key bigint, builds text[]) RETURNS perdure.tasks
LANGUAGE plpgsql AS $$
DECLARE
  t perdure.tasks;
BEGIN
  builds := ARRAY(SELECT DISTINCT unnest(builds) COLLATE "C" ORDER BY 1);
  UPDATE perdure.tasks
  SET deferred_in = builds, lane = perdure.lane_of(queue, tenant, priority, name, builds)
  WHERE key = task_key RETURNING * INTO t;
  RETURN t;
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

-- `kind` is a Message::Kind.
CREATE FUNCTION perdure.deliver(task_key bigint, kind int, name text, sequence bigint,
                                payload bytea, now bigint, key text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  number bigint := perdure.stir(task_key, now);
BEGIN
  INSERT INTO perdure.messages VALUES (task_key, number, sequence, now, kind, name, payload, key);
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
    IF parent_status < @TaskStatus::succeeded OR parent_status = @TaskStatus::failed THEN
      PERFORM perdure.deliver(t.parent, CASE ending WHEN @TaskStatus::succeeded
        THEN @Message::Kind::child_succeeded ELSE @Message::Kind::child_failed END, '',
                              t.spawn_sequence, outcome, now);
    END IF;
  END IF;
END $$;

-- Carries out a Control::Action, and returns its ControlEffect. `reason` names the row of
-- perdure.cancellations for a task that this ends.
CREATE FUNCTION perdure.control(t perdure.tasks, asked int, reason text, now bigint) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  chosen text := (SELECT effect FROM perdure.control_effects WHERE action = asked
    AND status = t.status AND started = t.started AND cancel_requested = t.cancel_requested);
BEGIN
  CASE chosen
  WHEN 'end' THEN
    PERFORM perdure.end_task(t, @TaskStatus::cancelled,
      (SELECT convert_to(result, 'UTF8') FROM perdure.cancellations WHERE why = reason), now);
    IF t.owner IS NOT NULL THEN
      PERFORM perdure.tell_owner(t.owner, t.key);
    END IF;
  WHEN 'request_cancel' THEN
    UPDATE perdure.tasks SET cancel_requested = true,
      status = CASE status WHEN @TaskStatus::paused THEN @TaskStatus::running ELSE status END
    WHERE key = t.key;
    PERFORM perdure.stir(t.key, now);
  WHEN 'pause' THEN
    UPDATE perdure.tasks SET status = @TaskStatus::paused WHERE key = t.key;
    PERFORM perdure.stir(t.key, now);
  WHEN 'resume' THEN
    UPDATE perdure.tasks
    SET status = CASE WHEN started THEN @TaskStatus::running ELSE @TaskStatus::pending END
    WHERE key = t.key;
    PERFORM perdure.stir(t.key, now);
    IF NOT t.started THEN
      PERFORM perdure.arrive(t);
    END IF;
  WHEN 'unpark' THEN
    PERFORM perdure.unpark(t.key, now);
  WHEN 'requeue' THEN
    -- The kinds below `log` are the other commands, and the four that are listed end a wait.
    UPDATE perdure.journal SET kind = @EntryKind::step_revived
    WHERE task = t.key AND kind = @EntryKind::step_failed AND position > coalesce(
      (SELECT position FROM perdure.journal WHERE task = t.key AND (kind < @EntryKind::log
         OR kind IN (@EntryKind::timer_fired, @EntryKind::signal, @EntryKind::signal_rejected,
                     @EntryKind::cancelled))
       ORDER BY position DESC LIMIT 1), -1);
    UPDATE perdure.tasks SET status = @TaskStatus::pending, ended_at = NULL, crashes = 0
    WHERE key = t.key;
    UPDATE perdure.payloads SET result = NULL WHERE task = t.key;
    PERFORM perdure.arrive(perdure.keep_from(t.key, '{}'));
  ELSE
  END CASE;
  RETURN chosen;
END $$;

CREATE FUNCTION perdure.unpark(task_key bigint, now bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE perdure.tasks SET status = @TaskStatus::running, crashes = 0, woken = true, wake_at = now,
    diverged_in = '{}'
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

-- Puts a task back in its queue, in a lane that the build which held it does not see.
CREATE FUNCTION perdure.defer(task_key bigint, reason bytea, now bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  t perdure.tasks;
BEGIN
  UPDATE perdure.tasks SET status = CASE status WHEN @TaskStatus::paused THEN @TaskStatus::paused
    ELSE @TaskStatus::pending END, started = false, owner = NULL, run_claims = 0
  WHERE key = task_key RETURNING * INTO t;
  UPDATE perdure.payloads SET result = reason WHERE task = task_key;
  INSERT INTO perdure.arrivals (task, queue, tenant) VALUES (t.key, t.queue, t.tenant);
  t := perdure.keep_from(t.key, t.deferred_in || t.build_id);
  PERFORM perdure.arrive(t);
  IF t.cancel_requested THEN
    PERFORM perdure.control(t, @Control::Action::cancel, 'requested', now);
  END IF;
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
    PERFORM perdure.control(child, @Control::Action::cancel, 'parent', now);
  END LOOP;
END $$;

-- Gives a reply: [outcome, key, cookie, what an error's message needs].
CREATE FUNCTION perdure.signal(t perdure.tasks, signal_name text, signal_key text, payload bytea,
                               now bigint, deferred boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
  IF signal_key <> '' AND EXISTS (
    SELECT FROM perdure.signal_keys WHERE task = t.key AND name = signal_name AND key = signal_key)
  THEN
    RETURN jsonb_build_array('unchanged', t.key, t.cookie);
  ELSIF t.status >= @TaskStatus::succeeded THEN
    RETURN jsonb_build_array('refused', t.key, t.cookie, t.status);
  ELSIF deferred THEN
    INSERT INTO perdure.outbox (task, sent_at, name, key, payload)
    VALUES (t.key, now, signal_name, signal_key, payload);
  ELSE
    INSERT INTO perdure.signal_keys SELECT t.key, signal_name, signal_key WHERE signal_key <> '';
    PERFORM perdure.deliver(t.key, @Message::Kind::signal, signal_name, 0, payload, now,
      nullif(signal_key, ''));
  END IF;
  RETURN jsonb_build_array('changed', t.key, t.cookie);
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
