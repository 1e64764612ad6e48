
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA perdure;

CREATE TYPE perdure.haul AS (
	keys bigint[],
	room integer,
	input_room bigint,
	next_at bigint
);

CREATE TYPE perdure.lane_kind AS (
	name text COLLATE pg_catalog."C",
	deferred_in text[] COLLATE pg_catalog."C"
);

CREATE SEQUENCE perdure.turns
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE perdure.queues (
    name text NOT NULL COLLATE pg_catalog."C",
    concurrency bigint DEFAULT 0 NOT NULL,
    concurrency_per_worker bigint DEFAULT 0 NOT NULL,
    concurrency_per_key bigint DEFAULT 0 NOT NULL,
    starts bigint DEFAULT 0 NOT NULL,
    per bigint DEFAULT 1000000 NOT NULL,
    paused boolean DEFAULT false NOT NULL,
    turn bigint DEFAULT nextval('perdure.turns'::regclass) NOT NULL,
    last_start bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='20');

CREATE TYPE perdure.opening AS (
	queue perdure.queues,
	kinds perdure.lane_kind[],
	room bigint,
	opens_at bigint
);

CREATE FUNCTION perdure.admit(now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  due bigint[] := ARRAY(SELECT key FROM perdure.tasks WHERE status = 1 AND wake_at <= now
                        ORDER BY wake_at LIMIT 10000 FOR UPDATE SKIP LOCKED);
  a record;
BEGIN
  FOR a IN WITH
    ripe AS (UPDATE perdure.tasks SET wake_at = NULL WHERE key = ANY (due)
             RETURNING key, lane, priority, queue, tenant, name, deferred_in),
    arrived AS (DELETE FROM perdure.arrivals WHERE task > 0 RETURNING *)
    SELECT min(task) AS head, lane, priority, queue, tenant, name, deferred_in
    FROM (TABLE arrived UNION ALL TABLE ripe) every
    GROUP BY lane, priority, queue, tenant, name, deferred_in ORDER BY head
  LOOP
    IF a.lane IS NULL THEN
      UPDATE perdure.lanes SET blocked = false
      WHERE tenant = a.tenant AND queue = a.queue AND blocked;
      CONTINUE;
    END IF;
    INSERT INTO perdure.queues (name) VALUES (a.queue) ON CONFLICT DO NOTHING;
    -- The lanes of one key and priority share their turn.
    INSERT INTO perdure.lanes AS l (lane, head, priority, queue, tenant, name, deferred_in, turn)
    VALUES (a.lane, a.head, a.priority, a.queue, a.tenant, a.name, a.deferred_in, coalesce(
      (SELECT turn FROM perdure.lanes
       WHERE tenant = a.tenant AND queue = a.queue AND priority = a.priority LIMIT 1),
      nextval('perdure.turns')))
    ON CONFLICT (lane) DO UPDATE SET head = excluded.head WHERE excluded.head < l.head;
  END LOOP;
END $$;

CREATE FUNCTION perdure.answer(request jsonb, blob bytea, now bigint, deferred boolean) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  t perdure.tasks;
  effect text;
BEGIN
  IF jsonb_typeof(request) = 'array' THEN
    RETURN perdure.submit(request, blob, now, NULL);
  ELSIF deferred THEN
    SELECT * INTO t FROM perdure.tasks WHERE id = request->>'id';
  ELSE
    SELECT * INTO t FROM perdure.tasks WHERE id = request->>'id' FOR UPDATE;
  END IF;
  IF NOT FOUND THEN
    RETURN '[["unknown", 0, 0]]';
  ELSIF request ? 'payload' THEN
    RETURN jsonb_build_array(perdure.signal(
      t, request->>'name', request->>'key', perdure.bytes(blob, request->'payload'), now, deferred));
  END IF;
  effect := perdure.control(t, (request->'action')::int, request->>'reason', now);
  RETURN jsonb_build_array(jsonb_build_array(
    CASE effect WHEN 'nothing' THEN 'unchanged' WHEN 'refuse' THEN 'refused' ELSE 'changed' END,
    t.key, t.cookie, t.status));
END $$;

CREATE FUNCTION perdure.answer_service(args jsonb, blob bytea) RETURNS bytea
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
DECLARE
  replies jsonb;
BEGIN
  PERFORM perdure.check_version(args);
  replies := perdure.answer(args->'requests'->0, blob, (args->'now')::bigint, true);
  IF replies->0->>0 = 'unchanged' THEN
    PERFORM perdure.make_commit_wait();
  END IF;
  -- As in `run`.
  IF current_setting('client_min_messages') = 'error' THEN
    PERFORM set_config('client_min_messages', 'warning', true);
  END IF;
  RETURN convert_to(replies::text, 'UTF8');
END $$;

CREATE FUNCTION perdure.append(me bigint, my_epoch bigint, acknowledged bigint, this_batch bigint, sync boolean, keys bigint[], generations bigint[], tasks bigint[], positions bigint[], sequences bigint[], times bigint[], kinds integer[], names bytea[], payloads bytea[]) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
DECLARE
  ignored text;
BEGIN
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    RETURN false;
  END IF;
  UPDATE perdure.sessions SET batch = this_batch, answer = NULL,
    expires_at = clock_timestamp() + lease
  WHERE id = me AND live AND epoch = my_epoch AND batch = acknowledged AND NOT EXISTS (
    SELECT FROM (SELECT unnest(keys) AS task, unnest(generations) AS held) l
    WHERE (SELECT owner = me AND generation = held AND crashes = 0
           FROM perdure.tasks WHERE key = task) IS NOT TRUE);
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  INSERT INTO perdure.journal SELECT unnest(tasks), unnest(positions), unnest(sequences),
    unnest(times), unnest(kinds), convert_from(unnest(names), 'UTF8'), unnest(payloads);
  -- As in `run`, the time that this took is not silence.
  IF clock_timestamp() > now() + interval '100 ms' THEN
    UPDATE perdure.sessions SET expires_at = clock_timestamp() + lease WHERE id = me;
  END IF;
  IF NOT sync THEN
    ignored := set_config('synchronous_commit', 'off', true);
  ELSIF current_setting('synchronous_commit') = 'off' THEN
    ignored := set_config('synchronous_commit', 'on', true);
  END IF;
  ignored := set_config('client_min_messages', 'warning', true);
  RETURN true;
END $$;

CREATE TABLE perdure.tasks (
    key bigint NOT NULL,
    cookie bigint NOT NULL,
    generation bigint DEFAULT 0 NOT NULL,
    owner bigint,
    run bigint DEFAULT 1 NOT NULL,
    run_claims bigint DEFAULT 0 NOT NULL,
    first_sequence bigint DEFAULT 1 NOT NULL,
    run_clock bigint DEFAULT 0 NOT NULL,
    inbox_version bigint DEFAULT 0 NOT NULL,
    submitted_at bigint NOT NULL,
    start_at bigint,
    deadline bigint,
    wake_at bigint,
    ended_at bigint,
    parent bigint,
    spawn_sequence bigint,
    snapshot_position bigint,
    lane uuid NOT NULL,
    priority integer NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    input_size integer NOT NULL,
    status integer DEFAULT 1 NOT NULL,
    started boolean DEFAULT false NOT NULL,
    woken boolean DEFAULT false NOT NULL,
    attached boolean NOT NULL,
    cancel_requested boolean DEFAULT false NOT NULL,
    distrust_snapshot boolean DEFAULT false NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    parent_id text,
    build_id text COLLATE pg_catalog."C",
    snapshot_build_id text COLLATE pg_catalog."C",
    diverged_in text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C",
    deferred_in text[] NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='85', autovacuum_vacuum_scale_factor='0.02');

CREATE FUNCTION perdure.arrive(t perdure.tasks) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  INSERT INTO perdure.arrivals
  VALUES (t.key, t.lane, t.priority, t.queue, t.tenant, t.name, t.deferred_in);
  PERFORM perdure.wake_workers();
END $$;

CREATE FUNCTION perdure.begin_next_run(task_key bigint, next_input bytea, sequence bigint, task_clock bigint, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  children bigint[];
BEGIN
  DELETE FROM perdure.journal WHERE task = task_key;
  PERFORM perdure.drop_snapshot(task_key);
  PERFORM perdure.replace_input(task_key, next_input);
  PERFORM perdure.keep_from(key, '{}') FROM perdure.tasks
  WHERE key = task_key AND cardinality(deferred_in) > 0;
  WITH freed AS (
    UPDATE perdure.tasks SET attached = false WHERE parent = task_key AND attached RETURNING key)
  SELECT array_agg(key) INTO children FROM freed;
  PERFORM perdure.control(child, 0, 'parent', now)
  FROM perdure.tasks child WHERE key = ANY (children);
  UPDATE perdure.tasks SET run = run + 1, run_claims = 0, first_sequence = sequence,
    run_clock = task_clock, owner = NULL, woken = true, wake_at = now, diverged_in = '{}'
  WHERE key = task_key;
  PERFORM perdure.wake_workers();
END $$;

CREATE FUNCTION perdure.bigints(list jsonb) RETURNS bigint[]
    LANGUAGE plpgsql IMMUTABLE
    AS $$
BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements(list)::bigint);
END $$;

CREATE FUNCTION perdure.bytes(blob bytea, ref jsonb) RETURNS bytea
    LANGUAGE sql STABLE
    AS $$
  SELECT CASE jsonb_typeof(ref) WHEN 'array' THEN substr(blob, (ref->0)::int + 1, (ref->1)::int)
         ELSE perdure.staged_bytes(ref) END
$$;

CREATE FUNCTION perdure.cancel_children(task_key bigint, before bigint, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION perdure.change(task_key bigint, w jsonb, unborn jsonb, blob bytea, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  numbers bigint[];
  aside record;
  part jsonb;
  due boolean;
BEGIN
  IF w ? 'input' THEN
    PERFORM perdure.replace_input(task_key, perdure.bytes(blob, w->'input'));
  END IF;
  IF w ? 'set_aside' THEN
    numbers := perdure.bigints(w->'set_aside');
    FOR aside IN SELECT name, idempotency_key AS key FROM perdure.messages
    WHERE task = task_key AND number = ANY (numbers)
    LOOP
      DELETE FROM perdure.signal_keys WHERE task = task_key AND name = aside.name AND key = aside.key;
    END LOOP;
  END IF;
  IF w ? 'consumed' THEN
    numbers := perdure.bigints(w->'consumed');
    DELETE FROM perdure.messages WHERE task = task_key AND number = ANY (numbers);
  END IF;
  IF w ? 'spawns' THEN
    PERFORM perdure.spawn(task_key, w->'spawns', unborn, blob, now);
  END IF;
  IF w ? 'detached' THEN
    numbers := perdure.bigints(w->'detached');
    UPDATE perdure.tasks SET attached = false
    WHERE parent = task_key AND attached AND spawn_sequence = ANY (numbers);
  END IF;
  IF w ? 'cancel_before' THEN
    PERFORM perdure.cancel_children(task_key, (w->'cancel_before')::bigint, now);
  END IF;
  IF w ? 'published' THEN
    INSERT INTO perdure.published
    SELECT task_key, key, perdure.bytes(blob, value) FROM jsonb_each(w->'published')
    ON CONFLICT (task, name) DO UPDATE SET value = excluded.value;
  END IF;
  IF w ? 'snapshot' THEN
    part := w->'snapshot';
    INSERT INTO perdure.snapshots
    VALUES (task_key, perdure.bytes(blob, part->'progress'), perdure.bytes(blob, part->'image'))
    ON CONFLICT (task) DO UPDATE SET progress = excluded.progress, image = excluded.image;
    UPDATE perdure.tasks SET snapshot_position = (part->'position')::bigint,
      snapshot_build_id = part->>'build_id', distrust_snapshot = false
    WHERE key = task_key;
  END IF;

  IF w ? 'release' THEN
    part := w->'release';
    UPDATE perdure.tasks SET owner = NULL, woken = inbox_version > (part->'inbox_version')::bigint,
      wake_at = CASE WHEN inbox_version > (part->'inbox_version')::bigint THEN now
                ELSE (part->>'wake_at')::bigint END
    WHERE key = task_key RETURNING wake_at <= now INTO due;
    IF due THEN
      PERFORM perdure.wake_workers();
    END IF;
  ELSIF w ? 'continuation' THEN
    part := w->'continuation';
    PERFORM perdure.begin_next_run(task_key, perdure.bytes(blob, part->'input'),
                                   (part->'first_sequence')::bigint, (part->'clock')::bigint, now);
  ELSIF w ? 'conclusion' THEN
    part := w->'conclusion';
    PERFORM perdure.conclude(task_key, (part->'status')::int, perdure.bytes(blob, part->'result'),
                             now);
  ELSIF w ? 'deferral' THEN
    PERFORM perdure.defer(task_key, perdure.bytes(blob, w->'deferral'), now);
  END IF;
END $$;

CREATE FUNCTION perdure.check_version(args jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  stored int := (SELECT version FROM perdure.store);
BEGIN
  IF args->'version' IS DISTINCT FROM to_jsonb(stored) THEN
    RAISE feature_not_supported USING MESSAGE = format(
      'the store has been upgraded to schema version %s since this program opened it; '
      'use a newer perdure', stored);
  END IF;
END $$;

CREATE FUNCTION perdure.claim(args jsonb, OUT answer jsonb, OUT inputs bytea) RETURNS record
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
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

CREATE FUNCTION perdure.commit_batch(args jsonb, blob bytea) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
DECLARE
  me bigint := args->'session';
  this_batch bigint := args->'batch';
  now bigint := args->'now';
  last perdure.sessions;
  item jsonb;
  replies jsonb[] := '{}';
  held boolean[] := '{}';
  recovered bigint[];
  misplaced bigint;
  reply jsonb;
BEGIN
  UPDATE perdure.sessions SET batch = this_batch, answer = NULL,
    expires_at = clock_timestamp() + lease
  WHERE id = me AND batch = (args->'acknowledged')::bigint;
  IF NOT FOUND THEN
    -- This writes, so a retry waits for the standby even if its batch has been applied.
    last := perdure.lock_session(args);
    IF last.batch >= this_batch THEN
      RETURN last.answer;
    END IF;
    UPDATE perdure.sessions SET batch = this_batch, answer = NULL WHERE id = me;
  END IF;

  IF args ? 'staged' THEN
    PERFORM set_config('perdure.session', me::text, true),
      set_config('perdure.batch', this_batch::text, true);
  END IF;
  IF args ? 'families' THEN
    PERFORM perdure.lock_tasks(
      ARRAY(SELECT (l->0)::bigint FROM jsonb_array_elements(args->'leases') l)
        || ARRAY(SELECT (SELECT key FROM perdure.tasks WHERE id = s)
                 FROM jsonb_array_elements_text(args->'signalled') s),
      perdure.bigints(args->'families')
        || ARRAY(SELECT (SELECT key FROM perdure.tasks WHERE id = c)
                 FROM jsonb_array_elements_text(args->'controlled') c));
  END IF;
  IF args ? 'requests' THEN
    FOR item IN SELECT jsonb_array_elements(args->'requests') LOOP
      replies := array_append(replies, perdure.answer(item, blob, now, false));
    END LOOP;
  END IF;

  IF args ? 'leases' THEN
    -- Each is [task, generation, whether a step succeeded, its first entry's position if it has
    -- entries], in the order of the tasks.
    SELECT array_agg(t.mine IS TRUE),
      array_agg(t.key) FILTER (WHERE t.mine AND t.crashes > 0 AND (l->2)::boolean),
      min((l->>3)::bigint) FILTER (WHERE t.mine AND (l->>3)::bigint <> coalesce(
        (SELECT position + 1 FROM perdure.journal WHERE task = t.key
         ORDER BY position DESC LIMIT 1), 0))
    INTO held, recovered, misplaced
    FROM jsonb_array_elements(args->'leases') l LEFT JOIN LATERAL (
      SELECT key, crashes, owner = me AND generation = (l->1)::bigint AS mine
      FROM perdure.tasks WHERE key = (l->0)::bigint FOR UPDATE) t ON true;
    IF misplaced IS NOT NULL THEN
      RAISE data_exception
        USING MESSAGE = format('entry %s does not continue a journal', misplaced);
    ELSIF recovered IS NOT NULL THEN
      UPDATE perdure.tasks SET crashes = 0 WHERE key = ANY (recovered);
    END IF;
    INSERT INTO perdure.journal
    SELECT (e->1)::bigint, (e->2)::bigint, (e->3)::bigint, (e->4)::bigint, (e->5)::int, e->>6,
      perdure.bytes(blob, e->7)
    FROM jsonb_array_elements(args->'entries') e WHERE held[(e->0)::int];
  END IF;
  IF args ? 'changes' THEN
    FOR item IN SELECT jsonb_array_elements(args->'changes') LOOP
      CONTINUE WHEN NOT held[(item->'lease')::int];
      PERFORM perdure.change((item->'task')::bigint, item, args->'unborn', blob, now);
    END LOOP;
  END IF;
  IF args ? 'staged' THEN
    DELETE FROM perdure.staged WHERE session = me;
  END IF;

  IF args ? 'requests' OR false = ANY (held) THEN
    reply := jsonb_build_object('replies', replies, 'held', held);
    UPDATE perdure.sessions SET answer = reply WHERE id = me;
  END IF;
  RETURN reply;
END $$;

CREATE FUNCTION perdure.conclude(task_key bigint, ending integer, outcome bytea, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  t perdure.tasks;
BEGIN
  IF ending >= 6 THEN
    SELECT * INTO t FROM perdure.tasks WHERE key = task_key;
    PERFORM perdure.end_task(t, ending, outcome, now);
    RETURN;
  END IF;
  PERFORM perdure.park(task_key, ending, outcome);
  UPDATE perdure.tasks SET diverged_in = diverged_in || build_id WHERE key = task_key
  RETURNING * INTO t;
  INSERT INTO perdure.offers SELECT id, task_key FROM perdure.sessions
  WHERE live AND t.name = ANY (names) AND build_id <> ALL (t.diverged_in)
  ON CONFLICT DO NOTHING;
  IF FOUND THEN
    PERFORM perdure.wake_workers();
  END IF;
END $$;

CREATE FUNCTION perdure.control(t perdure.tasks, asked integer, reason text, now bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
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
    PERFORM perdure.arrive(perdure.keep_from(t.key, '{}'));
  ELSE
  END CASE;
  RETURN chosen;
END $$;

CREATE FUNCTION perdure.defer(task_key bigint, reason bytea, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  t perdure.tasks;
BEGIN
  UPDATE perdure.tasks SET status = CASE status WHEN 3 THEN 3 ELSE 1 END, started = false,
    owner = NULL, run_claims = 0
  WHERE key = task_key RETURNING * INTO t;
  UPDATE perdure.payloads SET result = reason WHERE task = task_key;
  INSERT INTO perdure.arrivals (task, queue, tenant) VALUES (t.key, t.queue, t.tenant);
  t := perdure.keep_from(t.key, t.deferred_in || t.build_id);
  PERFORM perdure.arrive(t);
  IF t.cancel_requested THEN
    PERFORM perdure.control(t, 0, 'requested', now);
  END IF;
END $$;

CREATE FUNCTION perdure.deliver(task_key bigint, kind integer, name text, sequence bigint, payload bytea, now bigint, key text DEFAULT NULL::text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  number bigint := perdure.stir(task_key, now);
BEGIN
  INSERT INTO perdure.messages VALUES (task_key, number, sequence, now, kind, name, payload, key);
END $$;

CREATE FUNCTION perdure.drop_snapshot(task_key bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  DELETE FROM perdure.snapshots WHERE task = task_key;
  UPDATE perdure.tasks SET snapshot_position = NULL, snapshot_build_id = NULL,
    distrust_snapshot = false
  WHERE key = task_key;
END $$;

CREATE FUNCTION perdure.empty_outbox() RETURNS trigger
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    AS $$
DECLARE
  sent perdure.outbox;
BEGIN
  IF EXISTS (SELECT FROM perdure.outbox WHERE number = NEW.number) THEN
    PERFORM perdure.lock_tasks(ARRAY(SELECT task FROM perdure.outbox WHERE number >= NEW.number),
                               '{}');
    FOR sent IN WITH taken AS (DELETE FROM perdure.outbox WHERE number >= NEW.number RETURNING *)
      SELECT * FROM taken ORDER BY number
    LOOP
      PERFORM perdure.signal(t, sent.name, sent.key, sent.payload, sent.sent_at, false)
      FROM perdure.tasks t WHERE t.key = sent.task;
    END LOOP;
  END IF;
  RETURN NULL;
END $$;

CREATE FUNCTION perdure.end_task(t perdure.tasks, ending integer, outcome bytea, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION perdure.enrol(args jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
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

CREATE FUNCTION perdure.forget_sessions(ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  DELETE FROM perdure.sessions WHERE id = ANY (ids);
  DELETE FROM perdure.notices WHERE session = ANY (ids);
  DELETE FROM perdure.offers WHERE session = ANY (ids);
  DELETE FROM perdure.staged WHERE session = ANY (ids);
END $$;

CREATE FUNCTION perdure.free_tasks(holder bigint, kept bigint[], now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION perdure.has_ready_task(of_lane uuid) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
  RETURN (SELECT lane = of_lane FROM perdure.tasks
          WHERE status = 1 AND wake_at IS NULL AND lane >= of_lane ORDER BY lane LIMIT 1) IS TRUE;
END $$;

CREATE FUNCTION perdure.join_store(args jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
DECLARE
  names text[] := ARRAY(SELECT jsonb_array_elements_text(args->'names') ORDER BY 1);
  deferred record;
BEGIN
  PERFORM perdure.enrol(args);
  UPDATE perdure.store SET joined = true WHERE NOT joined;
  INSERT INTO perdure.definitions SELECT unnest(names) ON CONFLICT DO NOTHING;
  PERFORM perdure.unpark(key, 0) FROM (
    SELECT key FROM perdure.tasks
    WHERE run > 0 AND status IN (4, 5) AND (name = ANY (names)) IS TRUE
      AND (status = 4 OR build_id <> args->>'build_id')
    ORDER BY key + 0 FOR UPDATE) parked;
  -- Other builds see these already.
  FOR deferred IN SELECT key, deferred_in FROM perdure.tasks
    WHERE deferred_in <> '{}' AND status < 6 AND NOT started AND name = ANY (names)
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

CREATE FUNCTION perdure.keep_from(task_key bigint, builds text[]) RETURNS perdure.tasks
    LANGUAGE plpgsql
    AS $$
DECLARE
  t perdure.tasks;
BEGIN
  builds := ARRAY(SELECT DISTINCT unnest(builds) COLLATE "C" ORDER BY 1);
  UPDATE perdure.tasks
  SET deferred_in = builds, lane = perdure.lane_of(queue, tenant, priority, name, builds)
  WHERE key = task_key RETURNING * INTO t;
  RETURN t;
END $$;

CREATE FUNCTION perdure.keys_submitted(after bigint, since bigint, before bigint, OUT low bigint, OUT high bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
  SELECT coalesce(min(block) * 4096, 0), coalesce(max(block) * 4096 + 4095, 0) INTO low, high
  FROM generate_series((SELECT min(key) / 4096 FROM perdure.tasks WHERE key > after),
                       (SELECT max(key) / 4096 FROM perdure.tasks)) block
  WHERE (SELECT true FROM perdure.tasks WHERE run > 0 AND key / 4096 = block
           AND submitted_at >= since AND submitted_at < before ORDER BY submitted_at LIMIT 1);
END $$;

CREATE FUNCTION perdure.lane_of(queue text, tenant text, priority integer, name text, deferred_in text[]) RETURNS uuid
    LANGUAGE sql STABLE
    AS $$
  SELECT encode(substr(sha256(convert_to(
    (jsonb_build_array(queue, tenant, priority, name) || to_jsonb(deferred_in))::text, 'UTF8')),
    1, 16), 'hex')::uuid
$$;

CREATE FUNCTION perdure.leave_store(args jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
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

CREATE TABLE perdure.sessions (
    id bigint NOT NULL,
    batch bigint DEFAULT 0 NOT NULL,
    answer jsonb,
    expires_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    live boolean DEFAULT false NOT NULL,
    lease interval DEFAULT '00:00:00'::interval NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    worker_id text,
    build_id text COLLATE pg_catalog."C",
    names text[] COLLATE pg_catalog."C"
)
WITH (fillfactor='20');

CREATE FUNCTION perdure.lock_session(args jsonb) RETURNS perdure.sessions
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION perdure.lock_starts() RETURNS void
    LANGUAGE sql
    AS $$
  SELECT pg_advisory_xact_lock(1885696612, 1)
$$;

CREATE FUNCTION perdure.lock_tasks(keys bigint[], families bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  keys := keys || families
    || ARRAY(SELECT parent FROM perdure.tasks WHERE key = ANY (families) AND attached IS TRUE)
    || ARRAY(SELECT key FROM perdure.tasks WHERE parent = ANY (families) AND attached);
  PERFORM FROM perdure.tasks WHERE key = ANY (keys) ORDER BY key FOR UPDATE;
END $$;

CREATE FUNCTION perdure.make_commit_wait() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  PERFORM FROM perdure.store FOR KEY SHARE;
END $$;

CREATE FUNCTION perdure.next_arrival(now bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN least((SELECT now FROM perdure.arrivals ORDER BY task DESC LIMIT 1),
               (SELECT wake_at FROM perdure.tasks WHERE status = 1 AND wake_at IS NOT NULL
                ORDER BY wake_at LIMIT 1));
END $$;

CREATE FUNCTION perdure.next_deadline() RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT deadline FROM perdure.tasks
          WHERE deadline IS NOT NULL AND status < 6 AND NOT cancel_requested
          ORDER BY deadline LIMIT 1);
END $$;

CREATE FUNCTION perdure.next_in_line(q perdure.queues, kinds perdure.lane_kind[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
  l perdure.lanes;
  t perdure.tasks;
  key_room bigint;
  following bigint;
  back bigint;
BEGIN
  LOOP
    SELECT first.* INTO l FROM unnest(kinds) k, LATERAL (
      SELECT * FROM perdure.lanes
      WHERE name = k.name AND queue = q.name AND deferred_in = k.deferred_in AND NOT blocked
      ORDER BY priority DESC, turn LIMIT 1) first
    ORDER BY priority DESC, turn, head LIMIT 1;
    IF NOT FOUND THEN
      RETURN NULL;
    END IF;

    IF q.concurrency_per_key > 0 THEN
      SELECT q.concurrency_per_key - count(*) INTO key_room
      FROM (SELECT FROM perdure.tasks WHERE started AND queue = q.name AND tenant = l.tenant
            LIMIT q.concurrency_per_key) counted;
      IF key_room = 0 THEN
        UPDATE perdure.lanes SET blocked = true WHERE lane = l.lane;
        CONTINUE;
      END IF;
    END IF;

    SELECT * INTO t FROM perdure.tasks WHERE key = l.head FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
      -- Someone is writing to it, unless it is gone. The next poll looks again.
      INSERT INTO perdure.arrivals SELECT key, lane, priority, queue, tenant, name, deferred_in
      FROM perdure.tasks WHERE key = l.head;
    END IF;
    SELECT key INTO following FROM perdure.tasks
    WHERE status = 1 AND wake_at IS NULL AND (lane, key) > (l.lane, l.head) AND lane <= l.lane
    ORDER BY lane, key LIMIT 1;
    IF NOT FOUND THEN
      DELETE FROM perdure.lanes WHERE lane = l.lane;
    END IF;

    IF t.status = 1 AND t.wake_at IS NULL AND t.lane = l.lane THEN
      back := nextval('perdure.turns');
      UPDATE perdure.lanes SET blocked = (key_room = 1) IS TRUE,
        turn = CASE priority WHEN l.priority THEN back ELSE turn END,
        head = CASE lane WHEN l.lane THEN following ELSE head END
      WHERE tenant = l.tenant AND queue = l.queue AND (priority = l.priority OR key_room = 1);
      RETURN t.key;
    END IF;
    UPDATE perdure.lanes SET head = following WHERE lane = l.lane;
  END LOOP;
END $$;

CREATE FUNCTION perdure.next_wake(me perdure.sessions, now bigint, patience bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT min(least(
      (SELECT now FROM perdure.tasks t
       WHERE status = 2 AND t.name = l.name AND t.queue = l.queue AND t.woken = l.woken
         AND wake_at <= l.due_by AND NOT perdure.reserved(t, l.rivals, now, patience)
       ORDER BY wake_at LIMIT 1),
      (SELECT least(wake_at, now) + patience FROM perdure.tasks t
       WHERE l.rivals <> '{}' AND status = 2 AND t.name = l.name AND t.queue = l.queue
         AND t.woken = l.woken AND wake_at <= l.due_by
       ORDER BY wake_at LIMIT 1),
      (SELECT wake_at FROM perdure.tasks t
       WHERE status = 2 AND t.name = l.name AND t.queue = l.queue AND t.woken = l.woken
         AND wake_at > l.due_by
       ORDER BY wake_at LIMIT 1)))
    FROM perdure.waiting_lines(me, now) l);
END $$;

CREATE FUNCTION perdure.openings(me perdure.sessions, now bigint) RETURNS SETOF perdure.opening
    LANGUAGE plpgsql
    AS $$
DECLARE
  line record;
  q perdure.queues;
  room bigint;
BEGIN
  -- The recursion hops along the index from one queue, or one set of builds in it, to the next.
  FOR line IN WITH RECURSIVE hop (name, queue, deferred_in) AS (
      SELECT unnest(me.names) COLLATE "C", '' COLLATE "C", '{}'::text[] COLLATE "C"
      UNION ALL
      SELECT hop.name, next.queue, next.deferred_in FROM hop, LATERAL (
        SELECT queue, deferred_in FROM perdure.lanes
        WHERE name = hop.name AND (queue, deferred_in) > (hop.queue, hop.deferred_in) AND NOT blocked
        ORDER BY queue, deferred_in LIMIT 1) next)
    SELECT queue, array_agg((name, deferred_in)::perdure.lane_kind) AS kinds FROM hop
    WHERE queue <> '' AND me.build_id <> ALL (deferred_in) GROUP BY queue
  LOOP
    SELECT * INTO q FROM perdure.queues WHERE name = line.queue;
    CONTINUE WHEN q.paused;
    room := CASE WHEN q.concurrency_per_worker > 0 THEN perdure.room_in_worker(q.name, me.id) END;
    IF q.concurrency > 0 THEN
      SELECT least(room, q.concurrency - count(*)) INTO room
      FROM (SELECT FROM perdure.tasks WHERE started AND queue = q.name LIMIT q.concurrency) counted;
    END IF;
    CONTINUE WHEN room = 0;
    RETURN NEXT (q, line.kinds, room, perdure.rate_opens_at(q, now));
  END LOOP;
END $$;

CREATE FUNCTION perdure.park(task_key bigint, parked integer, reason bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE perdure.tasks SET status = parked, owner = NULL WHERE key = task_key;
  UPDATE perdure.payloads SET result = reason WHERE task = task_key;
END $$;

CREATE FUNCTION perdure.prune(args jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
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

CREATE FUNCTION perdure.rate_opens_at(q perdure.queues, now bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
  IF q.starts = 0 THEN
    RETURN now;
  END IF;
  RETURN greatest(now, (SELECT least(at::numeric + q.per, 9223372036854775807) FROM perdure.starts
                        WHERE queue = q.name AND number = q.last_start - q.starts + 1));
END $$;

CREATE FUNCTION perdure.record_crash(args jsonb, reason bytea) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
DECLARE
  t perdure.tasks;
BEGIN
  SELECT * INTO t FROM perdure.tasks WHERE key = (args->'task')::bigint FOR UPDATE;
  IF t.owner = (args->'session')::bigint AND t.generation = (args->'generation')::bigint THEN
    UPDATE perdure.tasks SET crashes = crashes + 1,
      distrust_snapshot = distrust_snapshot OR (args->'distrust_snapshot')::boolean
    WHERE key = t.key;
    IF t.crashes + 1 >= (args->'limit')::bigint THEN
      PERFORM perdure.park(t.key, 5, reason);
      PERFORM perdure.tell_owner(t.owner, t.key);
    END IF;
  END IF;
  RETURN NULL;
END $$;

CREATE FUNCTION perdure.renew(args jsonb) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
BEGIN
  UPDATE perdure.sessions SET live = true, expires_at = clock_timestamp() + lease
  WHERE id = (args->'session')::bigint AND epoch = (args->'epoch')::bigint;
  RETURN FOUND;
END $$;

CREATE FUNCTION perdure.replace_input(task_key bigint, next_input bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE perdure.payloads
  SET first_input_sha256 = coalesce(first_input_sha256, sha256(input)), input = next_input
  WHERE task = task_key;
  UPDATE perdure.tasks SET input_size = length(next_input) WHERE key = task_key;
END $$;

CREATE FUNCTION perdure.reserved(t perdure.tasks, rivals text[], now bigint, patience bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
  SELECT (t.snapshot_build_id = ANY (rivals) AND NOT t.distrust_snapshot
          AND t.snapshot_build_id <> ALL (t.diverged_in)
          AND t.wake_at > now - patience AND t.wake_at < now + patience) IS TRUE
$$;

CREATE FUNCTION perdure.room_in_worker(queue_name text, me bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
  RETURN (SELECT greatest(0, concurrency_per_worker - (
            SELECT count(*) FROM perdure.tasks WHERE owner = me AND queue = queue_name))
          FROM perdure.queues WHERE name = queue_name AND concurrency_per_worker > 0);
END $$;

CREATE PROCEDURE perdure.run(IN operation text, IN args jsonb, IN blob bytea, INOUT answer text, INOUT inputs bytea)
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION perdure.same_input(task_key bigint, submission jsonb, blob bytea) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
  RETURN (SELECT coalesce(
      first_wire_sha256 = decode(submission->>'wire_sha256', 'hex'),
      coalesce(first_input_sha256, sha256(input)) IN (
        decode(submission->>'plain_sha256', 'hex'), sha256(perdure.bytes(blob, submission->'input'))),
      false)
    FROM perdure.payloads WHERE task = task_key);
END $$;

CREATE FUNCTION perdure.set_queue(args jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
DECLARE
  q perdure.queues;
BEGIN
  PERFORM perdure.lock_starts();
  INSERT INTO perdure.queues (name) VALUES (args->>'name') ON CONFLICT DO NOTHING;
  SELECT * INTO q FROM perdure.queues WHERE name = args->>'name';
  q := jsonb_populate_record(q, args);
  UPDATE perdure.queues SET concurrency = q.concurrency, paused = q.paused, starts = q.starts,
    concurrency_per_worker = q.concurrency_per_worker, concurrency_per_key = q.concurrency_per_key,
    per = q.per
  WHERE name = q.name;
  DELETE FROM perdure.starts WHERE queue = q.name AND number <= q.last_start - q.starts;
  UPDATE perdure.lanes SET blocked = false WHERE queue = q.name AND blocked;
  PERFORM perdure.wake_workers();
  RETURN NULL;
END $$;

CREATE FUNCTION perdure.signal(t perdure.tasks, signal_name text, signal_key text, payload bytea, now bigint, deferred boolean) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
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
    PERFORM perdure.deliver(t.key, 1, signal_name, 0, payload, now, nullif(signal_key, ''));
  END IF;
  RETURN jsonb_build_array('changed', t.key, t.cookie);
END $$;

CREATE FUNCTION perdure.skip_taken_numbers(keys bigint[], ids text[]) RETURNS void
    LANGUAGE plpgsql
    AS $_$
DECLARE
  taken record;
BEGIN
  -- ':' comes just after '9'.
  FOR taken IN SELECT made.key, numbers.last FROM unnest(keys, ids) AS made (key, id), LATERAL (
      SELECT max(substring(substr(t.id, length(made.id) + 2) FROM '^([0-9]{1,15})(?:/|$)')::bigint)
      FROM perdure.tasks t
      WHERE t.id >= made.id || '/0' COLLATE "C" AND t.id < made.id || '/:' COLLATE "C"
        AND (t.key > made.key AND t.key = ANY (keys)) IS FALSE) AS numbers (last)
    WHERE numbers.last > 0
  LOOP
    UPDATE perdure.tasks SET first_sequence = taken.last + 1 WHERE key = taken.key;
  END LOOP;
END $_$;

CREATE FUNCTION perdure.spawn(task_key bigint, list jsonb, unborn jsonb, blob bytea, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  replies jsonb := perdure.submit(list, blob, now,
                                  (SELECT t FROM perdure.tasks t WHERE key = task_key));
BEGIN
  PERFORM perdure.deliver(task_key, 3, '', (s->'sequence')::bigint, convert_to(
    CASE reply->>0 WHEN 'unknown' THEN unborn->>(s->>'name') ELSE s->>'taken' END, 'UTF8'), now)
  FROM ROWS FROM (jsonb_array_elements(list), jsonb_array_elements(replies)) AS pair (s, reply)
  WHERE reply->>0 <> 'changed';
END $$;

CREATE FUNCTION perdure.stage(args jsonb, payload bytea) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
DECLARE
  me perdure.sessions := perdure.lock_session(args);
BEGIN
  IF me.batch < (args->'batch')::bigint THEN
    INSERT INTO perdure.staged VALUES (me.id, (args->'batch')::bigint, (args->'number')::int, payload)
    ON CONFLICT DO NOTHING;
  END IF;
END $$;

CREATE FUNCTION perdure.staged_bytes(ref jsonb) RETURNS bytea
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
  payload bytea := (SELECT content FROM perdure.staged
                    WHERE session = current_setting('perdure.session')::bigint
                      AND batch = current_setting('perdure.batch')::bigint AND number = ref::int);
BEGIN
  IF payload IS NULL THEN
    RAISE query_canceled USING MESSAGE = 'a payload that was sent ahead is gone, and must be sent again';
  END IF;
  RETURN payload;
END $$;

CREATE FUNCTION perdure.start_tasks(haul perdure.haul, me perdure.sessions, now bigint) RETURNS perdure.haul
    LANGUAGE plpgsql
    AS $$
DECLARE
  next_at bigint := least(perdure.next_arrival(now),
                          (SELECT min(opens_at) FROM perdure.openings(me, now)));
  line perdure.opening[];
  place int := 0;
  o perdure.opening;
  q perdure.queues;
  task_key bigint;
BEGIN
  IF next_at <= now THEN
    PERFORM perdure.lock_starts();
    PERFORM perdure.admit(now);
    line := ARRAY(SELECT x FROM perdure.openings(me, now) x ORDER BY (x.queue).turn);
    WHILE haul.room > 0 AND place < cardinality(line) LOOP
      place := place + 1;
      o := line[place];
      CONTINUE WHEN o.room = 0 OR perdure.rate_opens_at(o.queue, now) > now;
      task_key := perdure.next_in_line(o.queue, o.kinds);
      CONTINUE WHEN task_key IS NULL;
      haul := perdure.take(haul, task_key, me);
      UPDATE perdure.queues SET turn = nextval('perdure.turns'),
        last_start = last_start + (starts > 0)::int
      WHERE name = (o.queue).name RETURNING * INTO q;
      IF q.starts > 0 THEN
        INSERT INTO perdure.starts VALUES (q.name, q.last_start, now);
        DELETE FROM perdure.starts WHERE queue = q.name AND number = q.last_start - q.starts;
      END IF;
      o.queue := q;
      o.room := o.room - 1;
      line := array_append(line, o);
    END LOOP;
    next_at := least(perdure.next_arrival(now),
                     (SELECT min(opens_at) FROM perdure.openings(me, now)));
  END IF;
  haul.next_at := least(haul.next_at, next_at);
  RETURN haul;
END $$;

CREATE FUNCTION perdure.stir(task_key bigint, now bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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

CREATE FUNCTION perdure.submit(list jsonb, blob bytea, now bigint, spawner perdure.tasks) RETURNS jsonb
    LANGUAGE plpgsql
    AS $$
DECLARE
  replies jsonb;
  new_keys bigint[];
  new_ids text[];
BEGIN
  WITH given AS MATERIALIZED (
    SELECT s.*, nextval('perdure.task_keys') AS key,
      CASE WHEN s.start_at > now THEN s.start_at END AS wake_at,
      perdure.lane_of(s.queue, s.tenant, s.priority, s.name, '{}') AS lane,
      NOT s.check_name OR NOT (SELECT joined FROM perdure.store)
        OR (SELECT true FROM perdure.definitions d WHERE d.name = s.name) IS TRUE AS known
    FROM jsonb_to_recordset(list) AS s (
      id text, name text, input jsonb, input_size int, cookie bigint, queue text, tenant text,
      priority int, start_at bigint, deadline bigint, check_name boolean, sequence bigint,
      plain_sha256 text, wire_sha256 text)
  ), made AS (
    -- In the order of their ids, so that two batches with the same ids cannot deadlock.
    INSERT INTO perdure.tasks (key, id, name, cookie, queue, tenant, priority, lane, submitted_at,
      start_at, wake_at, deadline, input_size, parent, parent_id, spawn_sequence, attached,
      deferred_in)
    SELECT key, id, name, cookie, queue, tenant, priority, lane, now, start_at, wake_at, deadline,
      input_size, spawner.key, spawner.id, sequence, spawner.key IS NOT NULL, '{}'
    FROM given WHERE known ORDER BY given.id COLLATE "C", given.key
    ON CONFLICT (id) DO NOTHING RETURNING key
  ), tried AS MATERIALIZED (
    SELECT *, key IN (SELECT key FROM made) AS fresh FROM given
  ), inputs AS (
    INSERT INTO perdure.payloads (task, input, first_input_sha256, first_wire_sha256)
    SELECT key, perdure.bytes(blob, input), decode(plain_sha256, 'hex'), decode(wire_sha256, 'hex')
    FROM tried WHERE fresh
  ), arrived AS (
    INSERT INTO perdure.arrivals SELECT min(key), lane, priority, queue, tenant, name
    FROM tried WHERE fresh AND wake_at IS NULL GROUP BY lane, priority, queue, tenant, name
  )
  SELECT jsonb_agg(CASE WHEN fresh THEN jsonb_build_array('changed', key, cookie)
                   ELSE to_jsonb(known) END ORDER BY key),
    array_agg(key) FILTER (WHERE fresh), array_agg(id) FILTER (WHERE fresh)
  INTO replies, new_keys, new_ids FROM tried;

  IF new_keys IS NOT NULL THEN
    PERFORM perdure.skip_taken_numbers(new_keys, new_ids);
    PERFORM perdure.wake_workers();
  END IF;
  IF NOT (replies @> 'true' OR replies @> 'false') THEN
    RETURN replies;
  END IF;
  -- Only a new statement sees the tasks that got in the way.
  SELECT jsonb_agg(CASE WHEN jsonb_typeof(reply) = 'array' THEN reply ELSE coalesce(
      (SELECT jsonb_build_array(
         CASE WHEN t.name = s->>'name' AND perdure.same_input(t.key, s, blob)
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

CREATE FUNCTION perdure.sweep() RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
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

CREATE FUNCTION perdure.take(haul perdure.haul, task_key bigint, me perdure.sessions) RETURNS perdure.haul
    LANGUAGE plpgsql
    AS $$
DECLARE
  size int;
  was_deferred boolean;
BEGIN
  UPDATE perdure.tasks SET status = 2, started = true, owner = me.id, generation = generation + 1,
    run_claims = run_claims + 1, build_id = me.build_id, wake_at = NULL, woken = false
  WHERE key = task_key RETURNING input_size, deferred_in <> '{}' INTO size, was_deferred;
  IF was_deferred THEN
    UPDATE perdure.payloads SET result = NULL WHERE task = task_key AND result IS NOT NULL;
  END IF;
  haul.keys := haul.keys || task_key;
  haul.input_room := haul.input_room - size;
  haul.room := CASE WHEN haul.input_room > 0 THEN haul.room - 1 ELSE 0 END;
  RETURN haul;
END $$;

CREATE FUNCTION perdure.take_offers(haul perdure.haul, me perdure.sessions, now bigint) RETURNS perdure.haul
    LANGUAGE plpgsql
    AS $$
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
    IF t.status = 4 AND me.build_id <> ALL (t.diverged_in) THEN
      CONTINUE WHEN perdure.room_in_worker(t.queue, me.id) = 0;
      UPDATE perdure.payloads SET result = NULL WHERE task = task_key;
      haul := perdure.take(haul, task_key, me);
    END IF;
    DELETE FROM perdure.offers WHERE session = me.id AND task = task_key;
  END LOOP;
  RETURN haul;
END $$;

CREATE FUNCTION perdure.tell_owner(owner bigint, task bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  INSERT INTO perdure.notices VALUES (owner, task);
  PERFORM pg_notify('perdure_' || owner, '');
END $$;

CREATE FUNCTION perdure.tend(args jsonb) RETURNS jsonb
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET jit TO 'off'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET lock_timeout TO '20000'
    AS $$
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
                  WHERE deadline <= now AND status < 6 AND NOT cancel_requested
                  ORDER BY deadline LIMIT 1000);
    PERFORM perdure.lock_tasks('{}', late);
    FOREACH task_key IN ARRAY late LOOP
      PERFORM perdure.control(t, 0, 'deadline', now) FROM perdure.tasks t WHERE key = task_key;
    END LOOP;
  END IF;
  RETURN NULL;
END $$;

CREATE FUNCTION perdure.unpark(task_key bigint, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  UPDATE perdure.tasks SET status = 2, crashes = 0, woken = true, wake_at = now, diverged_in = '{}'
  WHERE key = task_key;
  UPDATE perdure.payloads SET result = NULL WHERE task = task_key;
  PERFORM perdure.wake_workers();
END $$;

CREATE FUNCTION perdure.waiting_lines(me perdure.sessions, now bigint) RETURNS TABLE(name text, queue text, woken boolean, due_by bigint, room bigint, rivals text[])
    LANGUAGE plpgsql
    AS $$
#variable_conflict use_column
BEGIN
  RETURN QUERY WITH RECURSIVE hop (name, queue) AS (
    SELECT unnest(me.names) COLLATE "C", NULL COLLATE "C"
    UNION ALL
    SELECT hop.name, next.queue FROM hop, LATERAL (
      SELECT queue FROM perdure.tasks
      WHERE status = 2 AND wake_at IS NOT NULL AND name = hop.name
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

CREATE FUNCTION perdure.wake_tasks(haul perdure.haul, me perdure.sessions, now bigint, patience bigint) RETURNS perdure.haul
    LANGUAGE plpgsql
    AS $$
DECLARE
  next_at bigint := perdure.next_wake(me, now, patience);
  most int := haul.room;
  due record;
BEGIN
  IF next_at <= now AND most > 0 THEN
    FOR due IN SELECT c.key, l.queue, l.room FROM perdure.waiting_lines(me, now) l, LATERAL (
        SELECT key, wake_at FROM perdure.tasks t
        WHERE status = 2 AND t.name = l.name AND t.queue = l.queue AND t.woken = l.woken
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

CREATE FUNCTION perdure.wake_workers() RETURNS void
    LANGUAGE sql
    AS $$
  SELECT pg_notify('perdure', '')
$$;

CREATE TABLE perdure.arrivals (
    task bigint NOT NULL,
    lane uuid,
    priority integer,
    queue text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    deferred_in text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C"
);

ALTER TABLE ONLY perdure.arrivals REPLICA IDENTITY FULL;

CREATE TABLE perdure.cancellations (
    why text NOT NULL,
    result text NOT NULL
);

CREATE TABLE perdure.control_effects (
    action integer NOT NULL,
    status integer NOT NULL,
    started boolean NOT NULL,
    cancel_requested boolean NOT NULL,
    effect text NOT NULL
);

CREATE TABLE perdure.definitions (
    name text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE perdure.journal (
    task bigint NOT NULL,
    "position" bigint NOT NULL,
    sequence bigint NOT NULL,
    at bigint NOT NULL,
    kind integer NOT NULL,
    name text NOT NULL,
    payload bytea NOT NULL
);
ALTER TABLE ONLY perdure.journal ALTER COLUMN payload SET STATISTICS 0;

CREATE TABLE perdure.lanes (
    lane uuid NOT NULL,
    head bigint NOT NULL,
    turn bigint NOT NULL,
    priority integer NOT NULL,
    blocked boolean DEFAULT false NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    deferred_in text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE perdure.messages (
    task bigint NOT NULL,
    number bigint NOT NULL,
    sequence bigint NOT NULL,
    sent_at bigint NOT NULL,
    kind integer NOT NULL,
    name text NOT NULL,
    payload bytea NOT NULL,
    idempotency_key text COLLATE pg_catalog."C"
);
ALTER TABLE ONLY perdure.messages ALTER COLUMN payload SET STATISTICS 0;

CREATE TABLE perdure.notices (
    session bigint NOT NULL,
    task bigint NOT NULL
);

ALTER TABLE ONLY perdure.notices REPLICA IDENTITY FULL;

CREATE TABLE perdure.offers (
    session bigint NOT NULL,
    task bigint NOT NULL
);

CREATE TABLE perdure.outbox (
    number bigint NOT NULL,
    task bigint NOT NULL,
    sent_at bigint NOT NULL,
    name text NOT NULL,
    key text NOT NULL,
    payload bytea NOT NULL
);

ALTER TABLE perdure.outbox ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perdure.outbox_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE perdure.payloads (
    task bigint NOT NULL,
    input bytea NOT NULL,
    first_input_sha256 bytea,
    result bytea,
    first_wire_sha256 bytea
);
ALTER TABLE ONLY perdure.payloads ALTER COLUMN input SET STATISTICS 0;
ALTER TABLE ONLY perdure.payloads ALTER COLUMN result SET STATISTICS 0;

CREATE TABLE perdure.published (
    task bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
);
ALTER TABLE ONLY perdure.published ALTER COLUMN value SET STATISTICS 0;

CREATE UNLOGGED TABLE perdure.recovery (
    only_row boolean DEFAULT true NOT NULL,
    noticed_at timestamp with time zone NOT NULL
);

CREATE TABLE perdure.signal_keys (
    task bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE perdure.snapshots (
    task bigint NOT NULL,
    progress bytea NOT NULL,
    image bytea NOT NULL
);
ALTER TABLE ONLY perdure.snapshots ALTER COLUMN progress SET STATISTICS 0;
ALTER TABLE ONLY perdure.snapshots ALTER COLUMN image SET STATISTICS 0;
ALTER TABLE ONLY perdure.snapshots ALTER COLUMN image SET STORAGE EXTERNAL;

CREATE TABLE perdure.staged (
    session bigint NOT NULL,
    batch bigint NOT NULL,
    number integer NOT NULL,
    content bytea NOT NULL
);
ALTER TABLE ONLY perdure.staged ALTER COLUMN content SET STATISTICS 0;
ALTER TABLE ONLY perdure.staged ALTER COLUMN content SET STORAGE EXTERNAL;

CREATE TABLE perdure.starts (
    queue text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    at bigint NOT NULL
);

CREATE TABLE perdure.store (
    version integer NOT NULL,
    joined boolean DEFAULT false NOT NULL
);

ALTER TABLE ONLY perdure.store REPLICA IDENTITY FULL;

CREATE SEQUENCE perdure.task_keys
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;

INSERT INTO perdure.cancellations VALUES ('requested', '{"code":"cancelled","message":"the task was cancelled before it started"}');
INSERT INTO perdure.cancellations VALUES ('terminated', '{"code":"cancelled","message":"the task was terminated"}');
INSERT INTO perdure.cancellations VALUES ('deadline', '{"code":"cancelled","message":"the task''s deadline passed before it started"}');
INSERT INTO perdure.cancellations VALUES ('parent', '{"code":"cancelled","message":"the task was cancelled by its parent before it started"}');

INSERT INTO perdure.control_effects VALUES (0, 1, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (0, 1, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (0, 1, true, false, 'request_cancel');
INSERT INTO perdure.control_effects VALUES (0, 1, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 2, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (0, 2, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (0, 2, true, false, 'request_cancel');
INSERT INTO perdure.control_effects VALUES (0, 2, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 3, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (0, 3, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (0, 3, true, false, 'request_cancel');
INSERT INTO perdure.control_effects VALUES (0, 3, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 4, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (0, 4, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (0, 4, true, false, 'request_cancel');
INSERT INTO perdure.control_effects VALUES (0, 4, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 5, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (0, 5, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (0, 5, true, false, 'request_cancel');
INSERT INTO perdure.control_effects VALUES (0, 5, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 6, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 6, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 6, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 6, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 7, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 7, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 7, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 7, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 8, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 8, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 8, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (0, 8, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 1, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 1, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 1, true, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 1, true, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 2, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 2, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 2, true, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 2, true, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 3, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 3, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 3, true, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 3, true, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 4, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 4, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 4, true, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 4, true, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 5, false, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 5, false, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 5, true, false, 'end');
INSERT INTO perdure.control_effects VALUES (1, 5, true, true, 'end');
INSERT INTO perdure.control_effects VALUES (1, 6, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 6, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 6, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 6, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 7, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 7, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 7, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 7, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 8, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 8, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 8, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (1, 8, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (2, 1, false, false, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 1, false, true, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 1, true, false, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 1, true, true, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 2, false, false, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 2, false, true, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 2, true, false, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 2, true, true, 'pause');
INSERT INTO perdure.control_effects VALUES (2, 3, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (2, 3, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (2, 3, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (2, 3, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (2, 4, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 4, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 4, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 4, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 5, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 5, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 5, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 5, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 6, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 6, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 6, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 6, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 7, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 7, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 7, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 7, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 8, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 8, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 8, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (2, 8, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (3, 1, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 1, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 1, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 1, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 2, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 2, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 2, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 2, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 3, false, false, 'resume');
INSERT INTO perdure.control_effects VALUES (3, 3, false, true, 'resume');
INSERT INTO perdure.control_effects VALUES (3, 3, true, false, 'resume');
INSERT INTO perdure.control_effects VALUES (3, 3, true, true, 'resume');
INSERT INTO perdure.control_effects VALUES (3, 4, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 4, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 4, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 4, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 5, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 5, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 5, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 5, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 6, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 6, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 6, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 6, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 7, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 7, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 7, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 7, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 8, false, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 8, false, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 8, true, false, 'nothing');
INSERT INTO perdure.control_effects VALUES (3, 8, true, true, 'nothing');
INSERT INTO perdure.control_effects VALUES (4, 1, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 1, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 1, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 1, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 2, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 2, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 2, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 2, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 3, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 3, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 3, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 3, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 4, false, false, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 4, false, true, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 4, true, false, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 4, true, true, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 5, false, false, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 5, false, true, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 5, true, false, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 5, true, true, 'unpark');
INSERT INTO perdure.control_effects VALUES (4, 6, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 6, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 6, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 6, true, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 7, false, false, 'requeue');
INSERT INTO perdure.control_effects VALUES (4, 7, false, true, 'requeue');
INSERT INTO perdure.control_effects VALUES (4, 7, true, false, 'requeue');
INSERT INTO perdure.control_effects VALUES (4, 7, true, true, 'requeue');
INSERT INTO perdure.control_effects VALUES (4, 8, false, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 8, false, true, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 8, true, false, 'refuse');
INSERT INTO perdure.control_effects VALUES (4, 8, true, true, 'refuse');

INSERT INTO perdure.definitions VALUES ('fulfil');
INSERT INTO perdure.definitions VALUES ('perdure.schedule');
INSERT INTO perdure.definitions VALUES ('ship');

INSERT INTO perdure.journal VALUES (1, 0, 1, 1798697709821832, 1, 'charge', '\x7b22617267756d656e7473223a5b313235305d2c2264696765737473223a5b22776c444469786967546b7866225d7d');
INSERT INTO perdure.journal VALUES (1, 1, 1, 1798697709829385, 34, 'charge', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a227468652062616e6b2069732062757379222c2272657472795f61745f7573223a313739383639373730393833303338352c2274797065223a227374643a3a72756e74696d655f6572726f72227d');
INSERT INTO perdure.journal VALUES (1, 2, 1, 1798697709830496, 32, 'charge', '\x22313235302063686172676564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (1, 3, 2, 1798697709830719, 1, 'wrap', '\x');
INSERT INTO perdure.journal VALUES (1, 4, 2, 1798697709831003, 33, 'wrap', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a226e6f207061706572222c2274797065223a22706572647572653a3a4e6f6e526574727961626c65227d');
INSERT INTO perdure.journal VALUES (1, 5, 0, 1798697709831333, 8, '', '\x226e6f20706170657222');
INSERT INTO perdure.journal VALUES (1, 6, 3, 1798697709831512, 7, 'terms', '\x');
INSERT INTO perdure.journal VALUES (1, 7, 4, 1798697709840378, 1, 'terms', '\x7b22626f72726f7773223a747275652c226361707475726573223a7b227061727473223a2279646b70576c4e573667564741327753577743756f7267414e305533413277535777437549426c522b7277304d766d583764305047503633714b384c3664716e76397266222c227061796d656e74223a22746646774f6a4333612b3665227d7d');
INSERT INTO perdure.journal VALUES (1, 8, 4, 1798697709841264, 32, 'terms', '\x7b224070726f746f627566223a22676f6f676c652e70726f746f6275662e4475726174696f6e3a4350774a222c224076616c7565223a223132373673227d');
INSERT INTO perdure.journal VALUES (1, 9, 5, 1798697709841592, 1, 'invoice', '\x7b22617267756d656e7473223a5b7b227365636f6e6473223a313237367d2c5b313235302c315d2c22286e6f204a534f4e20666f726d29222c7b2261223a302e357d5d2c2264696765737473223a5b22592f677a57434e71465974317a376b6f6266695376756c4170426c627a376b6f6266695375717933315432482f536444304d6e66534b466845583869797a574d42354337222c22666a576958504e3348334d3331564d5a5a6756486c434b2b6779796b31564d5a5a67564853445354637938416a2b6e3731714c614d6e3264414b546f6c665a6c537a584c222c22756d6c37615047766b66394d6d663355534a63354e756d6e4b41492f6d663355534a633558684d41377741334d36616468583569222c226c754f6e39724539376c67664a614368443341374a41524834644a314a6143684433413765457557474a2b396c3339543156456f447245316d36717168347a70376e3757536b623846704f33436736396f764259225d7d');
INSERT INTO perdure.journal VALUES (1, 10, 5, 1798697709841815, 32, 'invoice', '\x6e756c6c');
INSERT INTO perdure.journal VALUES (1, 11, 6, 1798697709842020, 7, 'cooling-off', '\x');
INSERT INTO perdure.journal VALUES (1, 12, 7, 1798697709842030, 2, '', '\x7b226475655f7573223a313739383639373730393834333032322c226475726174696f6e5f7573223a313030307d');
INSERT INTO perdure.journal VALUES (1, 13, 7, 1798697709843095, 36, '', '\x');
INSERT INTO perdure.journal VALUES (1, 14, 8, 1798697709843283, 6, 'uuid', '\x2235383336653338342d656665372d346431382d613734342d39386161383165343139316422');
INSERT INTO perdure.journal VALUES (1, 15, 9, 1798697709843479, 4, 'ship', '\x7b226964223a22646f6e652f39222c22617267756d656e7473223a5b22646f6e65225d2c2264696765737473223a5b22746646776253443978644447225d7d');
INSERT INTO perdure.journal VALUES (2, 0, 1, 1798697709848924, 1, 'pack', '\x');
INSERT INTO perdure.journal VALUES (2, 1, 1, 1798697709849824, 32, 'pack', '\x22207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (1, 16, 9, 1798697709850100, 39, 'ship', '\x22646f6e65207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (1, 17, 10, 1798697709853586, 3, 'approved', '\x');
INSERT INTO perdure.journal VALUES (3, 0, 1, 1798697709886273, 1, 'charge', '\x7b22617267756d656e7473223a5b313235305d2c2264696765737473223a5b22776c444469786967546b7866225d7d');
INSERT INTO perdure.journal VALUES (3, 1, 1, 1798697709888417, 34, 'charge', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a227468652062616e6b2069732062757379222c2272657472795f61745f7573223a313739383639373730393838393431372c2274797065223a227374643a3a72756e74696d655f6572726f72227d');
INSERT INTO perdure.journal VALUES (3, 2, 1, 1798697709889511, 32, 'charge', '\x22313235302063686172676564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (3, 3, 2, 1798697709889727, 1, 'wrap', '\x');
INSERT INTO perdure.journal VALUES (3, 4, 2, 1798697709890063, 33, 'wrap', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a226e6f207061706572222c2274797065223a22706572647572653a3a4e6f6e526574727961626c65227d');
INSERT INTO perdure.journal VALUES (3, 5, 0, 1798697709890287, 8, '', '\x226e6f20706170657222');
INSERT INTO perdure.journal VALUES (3, 6, 3, 1798697709890455, 7, 'terms', '\x');
INSERT INTO perdure.journal VALUES (3, 7, 4, 1798697709890472, 1, 'terms', '\x7b22626f72726f7773223a747275652c226361707475726573223a7b227061727473223a2279646b70576c4e573667564741327753577743756f7267414e305533413277535777437549426c522b7277304d766d583764305047503633714b384c3664716e76397266222c227061796d656e74223a22746646774f6a4333612b3665227d7d');
INSERT INTO perdure.journal VALUES (3, 8, 4, 1798697709890766, 32, 'terms', '\x7b224070726f746f627566223a22676f6f676c652e70726f746f6275662e4475726174696f6e3a4350774a222c224076616c7565223a223132373673227d');
INSERT INTO perdure.journal VALUES (3, 9, 5, 1798697709891002, 1, 'invoice', '\x7b22617267756d656e7473223a5b7b227365636f6e6473223a313237367d2c5b313235302c315d2c22286e6f204a534f4e20666f726d29222c7b2261223a302e357d5d2c2264696765737473223a5b22592f677a57434e71465974317a376b6f6266695376756c4170426c627a376b6f6266695375717933315432482f536444304d6e66534b466845583869797a574d42354337222c22666a576958504e3348334d3331564d5a5a6756486c434b2b6779796b31564d5a5a67564853445354637938416a2b6e3731714c614d6e3264414b546f6c665a6c537a584c222c22756d6c37615047766b66394d6d663355534a63354e756d6e4b41492f6d663355534a633558684d41377741334d36616468583569222c226c754f6e39724539376c67664a614368443341374a41524834644a314a6143684433413765457557474a2b396c3339543156456f447245316d36717168347a70376e3757536b623846704f33436736396f764259225d7d');
INSERT INTO perdure.journal VALUES (3, 10, 5, 1798697709891212, 32, 'invoice', '\x6e756c6c');
INSERT INTO perdure.journal VALUES (3, 11, 6, 1798697709891413, 7, 'cooling-off', '\x');
INSERT INTO perdure.journal VALUES (3, 12, 7, 1798697709891423, 2, '', '\x7b226475655f7573223a313739383639373730393839323431342c226475726174696f6e5f7573223a313030307d');
INSERT INTO perdure.journal VALUES (3, 13, 7, 1798697709892483, 36, '', '\x');
INSERT INTO perdure.journal VALUES (3, 14, 8, 1798697709892672, 6, 'uuid', '\x2230303461303232612d656338352d346662632d623537632d39373532383565656365313222');
INSERT INTO perdure.journal VALUES (3, 15, 9, 1798697709892902, 4, 'ship', '\x7b226964223a2277616974696e672f39222c22617267756d656e7473223a5b2277616974696e67225d2c2264696765737473223a5b227466467772733776735a465a225d7d');
INSERT INTO perdure.journal VALUES (4, 0, 1, 1798697709895967, 1, 'pack', '\x');
INSERT INTO perdure.journal VALUES (4, 1, 1, 1798697709896276, 32, 'pack', '\x22207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (3, 16, 9, 1798697709896506, 39, 'ship', '\x2277616974696e67207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (3, 17, 10, 1798697709898702, 3, 'approved', '\x');
INSERT INTO perdure.journal VALUES (1, 18, 10, 1798697709906355, 37, 'approved', '\x22617070726f766564206561726c7922');
INSERT INTO perdure.journal VALUES (1, 19, 11, 1798697709906812, 3, 'note', '\x');
INSERT INTO perdure.journal VALUES (1, 20, 11, 1798697709906815, 37, 'note', '\x2266726167696c6522');
INSERT INTO perdure.journal VALUES (6, 0, 1, 1798697709955799, 1, 'charge', '\x7b22617267756d656e7473223a5b313235305d2c2264696765737473223a5b22776c444469786967546b7866225d7d');
INSERT INTO perdure.journal VALUES (6, 1, 1, 1798697709962128, 34, 'charge', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a227468652062616e6b2069732062757379222c2272657472795f61745f7573223a313739383639373730393936333132382c2274797065223a227374643a3a72756e74696d655f6572726f72227d');
INSERT INTO perdure.journal VALUES (6, 2, 1, 1798697709963225, 32, 'charge', '\x22313235302063686172676564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (6, 3, 2, 1798697709963435, 1, 'wrap', '\x');
INSERT INTO perdure.journal VALUES (6, 4, 2, 1798697709963746, 33, 'wrap', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a226e6f207061706572222c2274797065223a22706572647572653a3a4e6f6e526574727961626c65227d');
INSERT INTO perdure.journal VALUES (6, 5, 0, 1798697709963992, 8, '', '\x226e6f20706170657222');
INSERT INTO perdure.journal VALUES (6, 6, 3, 1798697709964162, 7, 'terms', '\x');
INSERT INTO perdure.journal VALUES (6, 7, 4, 1798697709964182, 1, 'terms', '\x7b22626f72726f7773223a747275652c226361707475726573223a7b227061727473223a2279646b70576c4e573667564741327753577743756f7267414e305533413277535777437549426c522b7277304d766d583764305047503633714b384c3664716e76397266222c227061796d656e74223a22746646774f6a4333612b3665227d7d');
INSERT INTO perdure.journal VALUES (6, 8, 4, 1798697709964425, 32, 'terms', '\x7b224070726f746f627566223a22676f6f676c652e70726f746f6275662e4475726174696f6e3a4350774a222c224076616c7565223a223132373673227d');
INSERT INTO perdure.journal VALUES (6, 9, 5, 1798697709964644, 1, 'invoice', '\x7b22617267756d656e7473223a5b7b227365636f6e6473223a313237367d2c5b313235302c315d2c22286e6f204a534f4e20666f726d29222c7b2261223a302e357d5d2c2264696765737473223a5b22592f677a57434e71465974317a376b6f6266695376756c4170426c627a376b6f6266695375717933315432482f536444304d6e66534b466845583869797a574d42354337222c22666a576958504e3348334d3331564d5a5a6756486c434b2b6779796b31564d5a5a67564853445354637938416a2b6e3731714c614d6e3264414b546f6c665a6c537a584c222c22756d6c37615047766b66394d6d663355534a63354e756d6e4b41492f6d663355534a633558684d41377741334d36616468583569222c226c754f6e39724539376c67664a614368443341374a41524834644a314a6143684433413765457557474a2b396c3339543156456f447245316d36717168347a70376e3757536b623846704f33436736396f764259225d7d');
INSERT INTO perdure.journal VALUES (6, 10, 5, 1798697709964860, 32, 'invoice', '\x6e756c6c');
INSERT INTO perdure.journal VALUES (6, 11, 6, 1798697709965055, 7, 'cooling-off', '\x');
INSERT INTO perdure.journal VALUES (6, 12, 7, 1798697709965065, 2, '', '\x7b226475655f7573223a313739383639373730393936363035362c226475726174696f6e5f7573223a313030307d');
INSERT INTO perdure.journal VALUES (6, 13, 7, 1798697709966127, 36, '', '\x');
INSERT INTO perdure.journal VALUES (6, 14, 8, 1798697709966319, 6, 'uuid', '\x2234346339326236642d633665642d343931652d383039332d63363939623666356664666422');
INSERT INTO perdure.journal VALUES (6, 15, 9, 1798697709966527, 4, 'ship', '\x7b226964223a2268656c642f39222c22617267756d656e7473223a5b2268656c64225d2c2264696765737473223a5b227466467779636c4548383736225d7d');
INSERT INTO perdure.journal VALUES (7, 0, 1, 1798697709971122, 1, 'pack', '\x');
INSERT INTO perdure.journal VALUES (7, 1, 1, 1798697709971984, 32, 'pack', '\x22207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (6, 16, 9, 1798697709972219, 39, 'ship', '\x2268656c64207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (6, 17, 10, 1798697709975968, 3, 'approved', '\x');

INSERT INTO perdure.lanes VALUES ('d8e21e29-885c-536f-da8e-246f4d29f1e6', 5, 20, 0, false, 'later', '', 'fulfil', '{}');

INSERT INTO perdure.messages VALUES (3, 1, 0, 1798697709886291, 1, 'note', '\x2266726167696c6522', 'once');
INSERT INTO perdure.messages VALUES (6, 1, 0, 1798697709955676, 1, 'note', '\x2266726167696c6522', 'once');

INSERT INTO perdure.payloads VALUES (2, '\x22646f6e6522', NULL, '\x22646f6e65207061636b6564206279207468652077726974657222', NULL);
INSERT INTO perdure.payloads VALUES (3, '\x31323530', NULL, NULL, NULL);
INSERT INTO perdure.payloads VALUES (4, '\x2277616974696e6722', NULL, '\x2277616974696e67207061636b6564206279207468652077726974657222', NULL);
INSERT INTO perdure.payloads VALUES (1, '\x31323530', NULL, '\x2231323530206368617267656420627920746865207772697465722c20646f6e65207061636b656420627920746865207772697465722c20617070726f766564206561726c792c2066726167696c6522', NULL);
INSERT INTO perdure.payloads VALUES (5, '\x3939', NULL, NULL, NULL);
INSERT INTO perdure.payloads VALUES (6, '\x31323530', NULL, NULL, NULL);
INSERT INTO perdure.payloads VALUES (7, '\x2268656c6422', NULL, '\x2268656c64207061636b6564206279207468652077726974657222', NULL);

INSERT INTO perdure.published VALUES (1, 'reference', '\x2235383336653338342d656665372d346431382d613734342d39386161383165343139316422');
INSERT INTO perdure.published VALUES (1, 'stage', '\x227368697070656422');
INSERT INTO perdure.published VALUES (3, 'reference', '\x2230303461303232612d656338352d346662632d623537632d39373532383565656365313222');
INSERT INTO perdure.published VALUES (3, 'stage', '\x227368697070656422');
INSERT INTO perdure.published VALUES (6, 'reference', '\x2234346339326236642d633665642d343931652d383039332d63363939623666356664666422');
INSERT INTO perdure.published VALUES (6, 'stage', '\x227368697070656422');

INSERT INTO perdure.queues VALUES ('later', 0, 0, 0, 0, 1000000, true, 18, 0);
INSERT INTO perdure.queues VALUES ('orders', 5, 0, 0, 0, 1000000, false, 24, 0);
INSERT INTO perdure.queues VALUES ('default', 0, 0, 0, 0, 1000000, false, 28, 0);

INSERT INTO perdure.recovery VALUES (true, '-infinity');

INSERT INTO perdure.sessions VALUES (1637759428997813282, 23, NULL, '2026-12-31 06:15:24.980924+00', true, '00:00:15', 1, 'host:24305:d05fe9b3', '35785b98953cfd0cde37081d813b4aa85618b813', '{perdure.schedule,ship,fulfil}');

INSERT INTO perdure.signal_keys VALUES (1, 'note', 'once');
INSERT INTO perdure.signal_keys VALUES (3, 'note', 'once');
INSERT INTO perdure.signal_keys VALUES (6, 'note', 'once');

INSERT INTO perdure.snapshots VALUES (3, '\x04224d1864500860000000f4310801100b1812201228ce97ba90fffc980342090a057465726d731001420f0a0b636f6f6c696e672d6f666610014a36080a123208031208617070726f766564203700f2023998f92a0000550000480350a08d0659000100604060808ece1c0000000008b03f6d', '\x5d2a4d18100000005044534701000000a6714f5448c3b57804224d18645008f50a0000f14c0a380a283335373835623938393533636664306364653337303831643831336234616138353631386238313312056c696e75781a05616d64363412da060801120666756c66696c19840115f9db08148820012a1b0a04766f6964120600111a0600f10921b88a6e00005500003a12090040b8581d120000110050c909005242120988410b003211604809005448085212090d00321100491600905a120900f0de8a0a15140021f0df0900516a08b1b02a5c00f032910130e57d8a4e7f0000620d89deb7c58a2a0100040301000472b003080110011a0b080718a0014202100158011a04080318011a05080718c0081a0608021801501500200a200e00f00a0c1808200e1a04080218041a06080e182020041a08080718103d00601a0a080718680a00f00058011a06080d180820051a040807182400711d1828200830201000113806001110300051304202100377000018007106080b18082011850030081a040e00012c00111806000012002001188e0011038000002c00131d0800111e22001310340011005c0012185c00f52b22060a0408012001220a0a080802100318492001226e0a6c0803100518392a10080610061801209086a5c6d5c30438012a10080710071801208c1200a10e08081008180120b0872400412a0e0809100015901000730a10091801208010003110080b200012e0420012407c005304100d183288006205100d182a209c001306080013070800f0070820012a0a08c890ba8380a0151001320a08dd9eaa810c00f106037afd01098e8bb04ec1401bab1279080111a8b36fe501321920600900f25d20082da3321354323f746865206f6e63652d696e697469616c697a6564207661726961626c6520605f5f63787861626976313a3a5f5f7465726d696e6174655f68616e646c6572603a1b706572647572653a3a64657461696c3a3a506f72743a3a74616b651277080111e46372003219c06b09009f20282db13dece9323d7b000c0d5900cf6573636170655f6d7574657879000bf00e1a3208121013181932090814180a2a0100300132090815180b20682a010b00f10e16180c20702a010232090817180d20782a01031a04081818081a4a08193800f00106180620302a0100320908071807202c3800800a0808180820d0013900f00a0a0809180820b0012a0103320a080a180920a0012a0104320a8e02502080012a01d602f0001a18031a0b081b18133a02060742011d03311c18161d03f1041d18051a08081e101f181820041a110820102179003122180fb100431a1c0814c4003123181013006032090824180e9700008e0316255600f0050f0826101f18193207082718072a01001a080828110010201b00112959005007082a18111b00311a082257000011001212e100502b181320085500333008231c00322c18141c00312d18151c00803209082e18132020fc007009082f181620283501333b0830320032311808320030321817270000670152331818202432003134181932006032090835181ac400001c0431361816c803d337180b1a040838181a1a1a08395100323a181b5100503b180720109f00510f083c103de700303e181ccc003104083fe9039140180a1a0608411816e90393421814201e1a1a0843490032441813490031451818cc00a01a040846181a1a0608472200401a250848080008f6003149181a2a00603209084a181a7e00ff140222020801220208022204080410052202080c2202080e2202080f220208102202081193020a253a21d002f31d4675747572653c7374643a3a737472696e673e3a3a6765743a242e2f72756e74696d652f696e636c7564652f3500212f663400472e6870706600c2746573743a3a6b6570743a3a4906403a1a2e2f1600f101732f666f726d6174732f6f72646572733900f516036374783a0563656e74733a077061796d656e743a0670617263656c3a08617070726f76610a004365723a5d7e0006dc03885461736b426f6479bd005520282a29282a00f701436f6e74657874262c20696e74292c20e600011300cf3e3a3a63616c6c3c303e3a2fef0007024c04412f6465669704216f6ec100155a66000220000f9000382f3a225c0006bd426173653a3a72756e3a1d2400e346696265723a3a656e7472793a151f00ff015f7377697463685f6f726967696e3a43350131130f5c0005fb00140c5600019f00500866756e632801603a0961726775da01f50b733a06726573756c743a04627974653a246672616d65206f66204b00002a020b40027704636861723a23b6010fdb0105253a11480004f401303a0369520202d402203a0345001f13ed020114073a00120a1e0002c300005802010a002207634402203a2742000323030f660209813a0a7475706c653c5f026001303a156f700c0128616ca702333e3a07a800f02a3a05706f72745f3a0973657175656e63655f3a055f767074723a0d7468726561645f6c6f63616c733a13656e636c6f73696e675f6f706572615500b13a076661696c7572653a04e906f00b0269643a0963616e63656c6c65643a07736869656c64733a07725d00b473743a0573746570733a16f400054c03003f00f0052a3a0d756e7369676e6564206c6f6e673a0776747907412a3a0c548b00124c8a00510a65786365d500c0733a0c6572726f725f6e756d7c02150d1a00105fc200111433012a5f5f160037135f4d1200506f626a65631702556f6f6c3a0c800000bc010ee2020067021252cb003d2a3a1ac500c45374657043616c6c2a3a1045a30040476c6f623f01b3066361756768743a08756e0a001005ce0a372a3a0b5500243a084300f20b3a0870726576696f75733a046e65787432a50108021aa0014888fd0a0f02001522a048ef0a130731007377616974696e670e0006020022f0412800040200315d8f2a240924e20412000f020013f30d2a8002080510f8011af801a01f00007f03000000862d6a63f3392d908b002290426b0022c044080013a0080004100013026a00312df5388300041000130a1800310a5a56180013b0480013d8bb00130120000460003918442b280022d04570001340380022e712200013c01800130540000f02000504280004600004d00013d0500022b0bf3301a22a66080510601a6080437000136008002f500dbb011b04e800046800221047500023d395680074c50808061ac00840010400010c100008020000cf01045000133050002a984998001bfcf30122c0f5270d1bc808000f02001504700004c00113c0770d131c4100131e080004020013902000131a11000c200013e050011306200000a5052367650d0030000000730200020014e809000202004a4000879312000f02000404480104080004180222ce597802000200004801042000134090001310200104b8000408000c02000438001350e8000f02004b24e03f70010490000408000f020005130b190013def00004a800132418000408000402001309090013ea300004f00104180013906003041000038304232f393800046f0213f440001308180013f9100004b80304c304737368697070656426000e020004b0010440030f02009513d0200522d046e80331116d2cc00404020004200013f020002280f4980304020013d8400004bb050f0200051360f80322522f6000842a56080510501a503000042b110f02000d0528000352111380580023941b58007426080510201a2048000530000302002212fae005a42aa801080510a0011aa01a030f02003e0c8b0604b3000502000f10000c31845a2d8b018f2a36080510301a30380005136028000402003205d93a3800f2010208052a250809101f1a1f3132353020b404506420627920f90f6177726974657236000427000326035a207061636b29005065720000000000000032838cb05d2a4d182000000032878a81f01625473e69e28654d0fa103da058261414001e912791e30a23e90a');
INSERT INTO perdure.snapshots VALUES (6, '\x04224d1864500860000000f4310801100b1812201228a0f3be90fffc980342090a057465726d731001420f0a0b636f6f6c696e672d6f666610014a36080a123208031208617070726f766564203700f2023998f92a0000550000480350a08d0659000100604060808ece1c00000000ddce7062', '\x5d2a4d18100000005044534701000000a6714f5448c3b57804224d18645008ad0a0000f14c0a380a283335373835623938393533636664306364653337303831643831336234616138353631386238313312056c696e75781a05616d64363412d5060801120666756c66696c19104185cfb86cdb8c20012a1b0a04766f6964120600111a0600f10921b88a6e00005500003a12090060da581d120000110070eb090052421209185c0b003211a06209005448085212090d00321140631600905a120900f0e08a0a153e0021f0e10900516a08b1b02a5c00f032910130c5f9894e7f0000620d899eb8c58a2a01000403010004729f03080110011a0b080718a0014202100158011a04080318011a05080718c0081a0608021801501500200a200e00f00a0c1808200e1a04080218041a06080e182020041a08080718103d00601a0a080718680a00f00058011a06080d180820051a040807182400711d1828200830201000113806001110300051304202100377000018007106080b18082011850030081a040e00012c00111806000012002001188e0011038000002c00131d0800111e22001310340011005c0012185c00f00322060a0408012001220b0a090802100318c00d00f5165c0a5a0803100518372a1008061006180120d0baadc7d5c30438012a1008071007180120cc1200a10e08081008180120f0bb2400412a0e0809100015d01000720a1009180120c01000c1220a0a080804100c183220010c006205100c182a208b001306080013070800f0070820012a0a08c890ba8380a0151001320a08dd9eaa810c00f106037a8902098e8bb04ec1401bab127f080111a8b36fd401321920600900f26320082da3321354323f746865206f6e63652d696e697469616c697a6564207661726961626c6520605f5f63787861626976313a3a5f5f7465726d696e6174655f68616e646c6572603a21706572647572653a3a64657461696c3a3a506f72743a3a636865636b706f696e74127d080111e46378003219c06b09009f20282db13dece9323d81000c0d5f00cf6573636170655f6d757465787f0011f00e1a3208111012181932090813180a2a0100300132090814180b20682a010b00f10e15180c20702a010232090816180d20782a01031a04081718081a3e08183800f00106180620302a0100320908071807202c3800800a0808180820d0013900f01a0a0809180820b0012a0103320a080a180920a0012a01041a04081918031a0b081a18133a02060742010c03311b18160c03f1041c18051a08081d101e181820041a11081f10206d003121180fa500431a1c0813b8003122181013006032090823180e8b00007d0316245600f0050f0825101e18193207082618072a01001a080827110010201b00112859005007082918111b00311a082157000011001212d500502a181320085500333008221c00322b18141c00312c18151c00803209082d18132020f0007009082e181620282901333b082f3200323018083200303118172700005b0152321818202432003133181932006032090834181ac400000b0431351816b703d336180b1a040837181a1a1a083851003239181b5100503a180720109f00510f083b103ce700303d181ccc003104083ed803913f180a1a0608401816d80393411814201e1a1a0842490032431813490031441818cc00a01a040845181a1a0608462200401a250847080008f6003148181a2a006032090849181a7e00ff140222020801220208022204080410052202080b2202080d2202080e2202080f220208108d0210253a1cd00269436f6e7465782a03f3053a252e2f72756e74696d652f696e636c7564652f3000222f632f00632e6870703a1b1500e23a3a746573743a3a6b6570743a3a3a06403a1a2e2f1600f101732f666f726d6174732f6f72646572733900f519036374783a0563656e74733a077061796d656e743a0670617263656c3a08617070726f76616c3a5d600004d403f50a5461736b426f64793c7374643a3a737472696e6720282a29282a0003cf0097262c20696e74292c202900011300cf3e3a3a63616c6c3c303e3a2fe60007027000412f6465668f04216f6eb700155a66000220000f9000382f3a225c0006bd426173653a3a72756e3a1d2400e346696265723a3a656e7472793a151f00ff015f7377697463685f6f726967696e3a43350131130f5c0005fb00140c5600019f00500866756e632801603a0961726775d001f50b733a06726573756c743a04627974653a246672616d65206f66204b000020020b36027704636861723a23b6010fdb0105253a11480004f401303a03694802021702203a03450078134675747572653002343e3a073a00120a1e0002c300005802010a001307e402203a2742000f660210813a0a7475706c653c5f026001303a156f700c012b616c770003a800f02a3a05706f72745f3a0973657175656e63655f3a055f767074723a0d7468726561645f6c6f63616c733a13656e636c6f73696e675f6f706572615500b13a076661696c7572653a04e106f00b0269643a0963616e63656c6c65643a07736869656c64733a07725d00b473743a0573746570733a16f400092007f0052a3a0d756e7369676e6564206c6f6e673a0776747107412a3a0c548b00124c8a00510a65786365d500c0733a0c6572726f725f6e756d7c02150d1a00105fc200111433012a5f5f160037135f4d1200506f626a65631702556f6f6c3a0c800000bc010ee2020067021252cb003d2a3a1ac500c45374657043616c6c2a3a1045a30040476c6f623f01b3066361756768743a08756e0a001005b50a372a3a0b5500243a084300f20b3a0870726576696f75733a046e65787432a50108021aa0014888e40a0f02001513e0ec0a130431004368656c640b0009020013701d0b040200315d8f2a1c0914e239000f020014f30d2af001080510e8011ae801a01f00007f03000000c213c9404604ddd08b0022105d690b22005f080022e05e080004100013026b00312af738830013809b00228ae0930013901000130728002200010900120a07001400680013c0680013d03000229dfa4000041000130c30000440000c02002256c030001308190004580004c0002234802000b12a26080510201a20f95956b000042800225061d800233095280074c50808061ac008f00003b7001c001000080200007f01045000137050002a984903021bfca30131c0f5e0b50c1bc808000f02001504700004500113c00e0d13194100131e080004020013902000131a11000c20001320e001130620000055052367650d0030000000230200020014e809000202004a4000879312000f0200040448010408001305280013ce9001000200004801042000138018021310200104b8000408000c02000438001350e8000f02004b24e03f70010490000408000f020005130b190013def00004a800132418000408000402001309090013ea300004f00104180013d0980304b001003304232f39350016004b0413f440000420030400030f0200d5131031101310980331116d2c0004040200042000133020002280f4980304020013184000046b050f02000513a0400022522f6000842a56080510501a50300004c2100f02000d04280004e91013c0580023941b580003c8040448000430000402002212fa9005202aa8e30544a0011aa01a030f02003e1b803b0604b3000402000f10000d31845a2d8b018f2a36080510301a30380005136028000402003205d93a3800f2010208052a250809101f1a1f3132353020b4045064206279209b0f6177726974657236000427000026035d207061636b2600500000000000000000008ca607965d2a4d1820000000953e88c6fe5397e561b5f6812d0f953c80375be2cd07f3d01cee563dd3610c68');

INSERT INTO perdure.store VALUES (2, true);

INSERT INTO perdure.tasks VALUES (2, -8487934306480782789, 1, NULL, 1, 1, 1, 0, 0, 1798697709843495, NULL, NULL, NULL, 1798697709850100, 1, 9, NULL, 'ab31480b-4590-7a27-e9b4-822b2e881e96', 0, 0, 6, 6, false, false, false, false, false, 'done/9', 'ship', 'default', '', 'done', '35785b98953cfd0cde37081d813b4aa85618b813', NULL, '{}', '{}');
INSERT INTO perdure.tasks VALUES (6, -8296918347488607984, 1, 1637759428997813282, 1, 1, 1, 0, 2, 1798697709950591, NULL, NULL, NULL, NULL, NULL, NULL, 18, '2870d2c7-bdd9-98d4-fe7e-a9409056d01b', 0, 0, 4, 2, true, false, false, false, false, 'held', 'fulfil', 'orders', 'acme', NULL, '35785b98953cfd0cde37081d813b4aa85618b813', '35785b98953cfd0cde37081d813b4aa85618b813', '{}', '{}');
INSERT INTO perdure.tasks VALUES (4, -2022735387408056021, 1, NULL, 1, 1, 1, 0, 0, 1798697709893333, NULL, NULL, NULL, 1798697709896506, 3, 9, NULL, 'ab31480b-4590-7a27-e9b4-822b2e881e96', 0, 0, 9, 6, false, false, false, false, false, 'waiting/9', 'ship', 'default', '', 'waiting', '35785b98953cfd0cde37081d813b4aa85618b813', NULL, '{}', '{}');
INSERT INTO perdure.tasks VALUES (1, -4949167465954254013, 1, NULL, 1, 1, 1, 0, 3, 1798697709813431, NULL, NULL, NULL, 1798697709907293, NULL, NULL, NULL, '2870d2c7-bdd9-98d4-fe7e-a9409056d01b', 0, 0, 4, 6, false, false, false, false, false, 'done', 'fulfil', 'orders', 'acme', NULL, '35785b98953cfd0cde37081d813b4aa85618b813', NULL, '{}', '{}');
INSERT INTO perdure.tasks VALUES (3, -8641272044147375740, 1, NULL, 1, 1, 1, 0, 2, 1798697709883914, NULL, NULL, NULL, NULL, NULL, NULL, 18, '2870d2c7-bdd9-98d4-fe7e-a9409056d01b', 0, 0, 4, 2, true, false, false, false, false, 'waiting', 'fulfil', 'orders', 'acme', NULL, '35785b98953cfd0cde37081d813b4aa85618b813', '35785b98953cfd0cde37081d813b4aa85618b813', '{}', '{}');
INSERT INTO perdure.tasks VALUES (5, 1496340984446426544, 0, NULL, 1, 0, 1, 0, 0, 1798697709944420, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'd8e21e29-885c-536f-da8e-246f4d29f1e6', 0, 0, 2, 1, false, false, false, false, false, 'new', 'fulfil', 'later', '', NULL, NULL, NULL, '{}', '{}');
INSERT INTO perdure.tasks VALUES (7, 898208875534606582, 1, NULL, 1, 1, 1, 0, 0, 1798697709966542, NULL, NULL, NULL, 1798697709972219, 6, 9, NULL, 'ab31480b-4590-7a27-e9b4-822b2e881e96', 0, 0, 6, 6, false, false, false, false, false, 'held/9', 'ship', 'default', '', 'held', '35785b98953cfd0cde37081d813b4aa85618b813', NULL, '{}', '{}');

SELECT pg_catalog.setval('perdure.outbox_number_seq', 1, false);

SELECT pg_catalog.setval('perdure.task_keys', 7, true);

SELECT pg_catalog.setval('perdure.turns', 28, true);

ALTER TABLE ONLY perdure.cancellations
    ADD CONSTRAINT cancellations_pkey PRIMARY KEY (why);

ALTER TABLE ONLY perdure.control_effects
    ADD CONSTRAINT control_effects_pkey PRIMARY KEY (action, status, started, cancel_requested);

ALTER TABLE ONLY perdure.definitions
    ADD CONSTRAINT definitions_pkey PRIMARY KEY (name);

ALTER TABLE ONLY perdure.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (task, "position");

ALTER TABLE ONLY perdure.lanes
    ADD CONSTRAINT lanes_pkey PRIMARY KEY (lane);

ALTER TABLE ONLY perdure.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (task, number);

ALTER TABLE ONLY perdure.offers
    ADD CONSTRAINT offers_pkey PRIMARY KEY (session, task);

ALTER TABLE ONLY perdure.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (number);

ALTER TABLE ONLY perdure.payloads
    ADD CONSTRAINT payloads_pkey PRIMARY KEY (task);

ALTER TABLE ONLY perdure.published
    ADD CONSTRAINT published_pkey PRIMARY KEY (task, name);

ALTER TABLE ONLY perdure.queues
    ADD CONSTRAINT queues_pkey PRIMARY KEY (name);

ALTER TABLE ONLY perdure.recovery
    ADD CONSTRAINT recovery_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY perdure.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);

ALTER TABLE ONLY perdure.signal_keys
    ADD CONSTRAINT signal_keys_pkey PRIMARY KEY (task, name, key);

ALTER TABLE ONLY perdure.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (task);

ALTER TABLE ONLY perdure.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (session, batch, number);

ALTER TABLE ONLY perdure.starts
    ADD CONSTRAINT starts_pkey PRIMARY KEY (queue, number);

ALTER TABLE ONLY perdure.tasks
    ADD CONSTRAINT tasks_id_key UNIQUE (id);

ALTER TABLE ONLY perdure.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (key);

CREATE INDEX arrivals_task_idx ON perdure.arrivals USING btree (task);

CREATE INDEX lanes_in_order ON perdure.lanes USING btree (name, queue, deferred_in, priority DESC, turn) WHERE (NOT blocked);

CREATE INDEX lanes_of_tenant ON perdure.lanes USING btree (tenant, queue);

CREATE INDEX notices_session_idx ON perdure.notices USING btree (session);

CREATE INDEX sessions_live ON perdure.sessions USING btree (live) WHERE live;

CREATE INDEX tasks_attached ON perdure.tasks USING btree (parent, spawn_sequence) WHERE attached;

CREATE INDEX tasks_by_name ON perdure.tasks USING btree (name, key) WHERE (run > 0);

CREATE INDEX tasks_by_queue ON perdure.tasks USING btree (queue, key) WHERE (run > 0);

CREATE INDEX tasks_by_status ON perdure.tasks USING btree (status, key) WHERE (run > 0);

CREATE INDEX tasks_by_time ON perdure.tasks USING btree (((key / 4096)), submitted_at) WHERE (run > 0);

CREATE INDEX tasks_deadline ON perdure.tasks USING btree (deadline) WHERE ((deadline IS NOT NULL) AND (status < 6) AND (NOT cancel_requested));

CREATE INDEX tasks_deferred ON perdure.tasks USING btree (name) WHERE ((deferred_in <> '{}'::text[]) AND (status < 6) AND (NOT started));

CREATE INDEX tasks_delayed ON perdure.tasks USING btree (wake_at) WHERE ((status = 1) AND (wake_at IS NOT NULL));

CREATE INDEX tasks_ended ON perdure.tasks USING btree (ended_at) WHERE (ended_at IS NOT NULL);

CREATE INDEX tasks_held ON perdure.tasks USING btree (owner, queue) WHERE (owner IS NOT NULL);

CREATE INDEX tasks_ready ON perdure.tasks USING btree (lane, key) WHERE ((status = 1) AND (wake_at IS NULL));

CREATE INDEX tasks_started ON perdure.tasks USING btree (queue, tenant) WHERE started;

CREATE INDEX tasks_waiting ON perdure.tasks USING btree (name, queue, woken, wake_at) WHERE ((status = 2) AND (wake_at IS NOT NULL));

CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON perdure.outbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION perdure.empty_outbox();

