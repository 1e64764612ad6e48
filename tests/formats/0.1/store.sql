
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
	names text[],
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
             RETURNING key, lane, priority, queue, tenant, name),
    arrived AS (DELETE FROM perdure.arrivals WHERE task > 0 RETURNING *)
    SELECT min(task) AS head, lane, priority, queue, tenant, name
    FROM (TABLE arrived UNION ALL TABLE ripe) every
    GROUP BY lane, priority, queue, tenant, name ORDER BY head
  LOOP
    IF a.lane IS NULL THEN
      UPDATE perdure.lanes SET blocked = false
      WHERE tenant = a.tenant AND queue = a.queue AND blocked;
      CONTINUE;
    END IF;
    INSERT INTO perdure.queues (name) VALUES (a.queue) ON CONFLICT DO NOTHING;
    -- The lanes of one key and priority share their turn.
    INSERT INTO perdure.lanes AS l (lane, head, priority, queue, tenant, name, turn)
    VALUES (a.lane, a.head, a.priority, a.queue, a.tenant, a.name, coalesce(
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
BEGIN
  RETURN convert_to(
    perdure.answer(args->'requests'->0, blob, (args->'now')::bigint, true)::text, 'UTF8');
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
    diverged_in text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='85', autovacuum_vacuum_scale_factor='0.02');

CREATE FUNCTION perdure.arrive(t perdure.tasks) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  INSERT INTO perdure.arrivals VALUES (t.key, t.lane, t.priority, t.queue, t.tenant, t.name);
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
  UPDATE perdure.payloads
  SET first_input_sha256 = coalesce(first_input_sha256, sha256(input)), input = next_input
  WHERE task = task_key;
  WITH freed AS (
    UPDATE perdure.tasks SET attached = false WHERE parent = task_key AND attached RETURNING key)
  SELECT array_agg(key) INTO children FROM freed;
  PERFORM perdure.control(child, 0, 'parent', now)
  FROM perdure.tasks child WHERE key = ANY (children);
  UPDATE perdure.tasks SET run = run + 1, run_claims = 0, first_sequence = sequence,
    run_clock = task_clock,
    input_size = length(next_input), owner = NULL, woken = true, wake_at = now, diverged_in = '{}'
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
  part jsonb;
  due boolean;
BEGIN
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
    PERFORM perdure.arrive(t);
  ELSE
  END CASE;
  RETURN chosen;
END $$;

CREATE FUNCTION perdure.deliver(task_key bigint, kind integer, name text, sequence bigint, payload bytea, now bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
  number bigint := perdure.stir(task_key, now);
BEGIN
  INSERT INTO perdure.messages VALUES (task_key, number, sequence, now, kind, name, payload);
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
BEGIN
  PERFORM perdure.enrol(args);
  UPDATE perdure.store SET joined = true WHERE NOT joined;
  INSERT INTO perdure.definitions SELECT unnest(names) ON CONFLICT DO NOTHING;
  PERFORM perdure.unpark(key, 0) FROM (
    SELECT key FROM perdure.tasks
    WHERE run > 0 AND status IN (4, 5) AND (name = ANY (names)) IS TRUE
      AND (status = 4 OR build_id <> args->>'build_id')
    ORDER BY key + 0 FOR UPDATE) parked;
  PERFORM perdure.forget_sessions(ARRAY(
    SELECT id FROM perdure.sessions WHERE NOT live AND expires_at < now() - interval '7 days'
    FOR UPDATE SKIP LOCKED));
  RETURN NULL;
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

CREATE FUNCTION perdure.next_in_line(q perdure.queues, names text[]) RETURNS bigint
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
    SELECT first.* INTO l FROM unnest(names) n, LATERAL (
      SELECT * FROM perdure.lanes WHERE name = n COLLATE "C" AND queue = q.name AND NOT blocked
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
      INSERT INTO perdure.arrivals SELECT key, lane, priority, queue, tenant, name
      FROM perdure.tasks WHERE key = l.head;
    END IF;
    SELECT key INTO following FROM perdure.tasks
    WHERE status = 1 AND wake_at IS NULL AND (lane, key) > (l.lane, l.head) AND lane <= l.lane
    ORDER BY lane, key LIMIT 1;
    IF NOT FOUND THEN
      DELETE FROM perdure.lanes WHERE lane = l.lane;
    END IF;

    IF t.status = 1 AND t.wake_at IS NULL THEN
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
  -- The recursion hops along the index from one queue to the next.
  FOR line IN WITH RECURSIVE hop (name, queue) AS (
      SELECT unnest(me.names) COLLATE "C", NULL COLLATE "C"
      UNION ALL
      SELECT hop.name, next.queue FROM hop, LATERAL (
        SELECT queue FROM perdure.lanes
        WHERE name = hop.name AND queue > coalesce(hop.queue, '') AND NOT blocked
        ORDER BY queue LIMIT 1) next)
    SELECT queue, array_agg(name) AS names FROM hop WHERE queue IS NOT NULL GROUP BY queue
  LOOP
    SELECT * INTO q FROM perdure.queues WHERE name = line.queue;
    CONTINUE WHEN q.paused;
    room := CASE WHEN q.concurrency_per_worker > 0 THEN perdure.room_in_worker(q.name, me.id) END;
    IF q.concurrency > 0 THEN
      SELECT least(room, q.concurrency - count(*)) INTO room
      FROM (SELECT FROM perdure.tasks WHERE started AND queue = q.name LIMIT q.concurrency) counted;
    END IF;
    CONTINUE WHEN room = 0;
    RETURN NEXT (q, line.names::text[], room, perdure.rate_opens_at(q, now));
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
  WHEN 'stage' THEN
    PERFORM FROM perdure.sessions WHERE id = (args->'session')::bigint FOR UPDATE;
    INSERT INTO perdure.staged
    VALUES ((args->'session')::bigint, (args->'batch')::bigint, (args->'number')::int, blob)
    ON CONFLICT DO NOTHING;
  WHEN 'enrol' THEN answer := perdure.enrol(args);
  WHEN 'join' THEN answer := perdure.join_store(args);
  WHEN 'leave' THEN answer := perdure.leave_store(args);
  WHEN 'close' THEN PERFORM perdure.forget_sessions(ARRAY[(args->'session')::bigint]);
  WHEN 'crash' THEN answer := perdure.record_crash(args, blob);
  WHEN 'prune' THEN answer := perdure.prune(args);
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
  COMMIT;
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
    PERFORM perdure.deliver(t.key, 1, signal_name, 0, payload, now);
  END IF;
  RETURN jsonb_build_array('changed', t.key, t.cookie);
END $$;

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

CREATE FUNCTION perdure.staged_bytes(ref jsonb) RETURNS bytea
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
  RETURN (SELECT content FROM perdure.staged
          WHERE session = current_setting('perdure.session')::bigint
            AND batch = current_setting('perdure.batch')::bigint AND number = ref::int);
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
      task_key := perdure.next_in_line(o.queue, o.names);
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
    AS $_$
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
END $_$;

CREATE FUNCTION perdure.take(haul perdure.haul, task_key bigint, me perdure.sessions) RETURNS perdure.haul
    LANGUAGE plpgsql
    AS $$
DECLARE
  size int;
BEGIN
  UPDATE perdure.tasks SET status = 2, started = true, owner = me.id, generation = generation + 1,
    run_claims = run_claims + 1, build_id = me.build_id, wake_at = NULL, woken = false
  WHERE key = task_key RETURNING input_size INTO size;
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
  silent bigint;
  late bigint[];
BEGIN
  PERFORM perdure.renew(args) FROM perdure.sessions
  WHERE id = me AND (NOT live OR expires_at < clock_timestamp() + lease * 0.75);

  -- No worker could renew while the server was down, so each gets one lease from its start.
  FOR silent IN SELECT id FROM perdure.sessions
    WHERE live AND id <> me
      AND greatest(expires_at, pg_postmaster_start_time() + lease) < clock_timestamp()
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
    name text COLLATE pg_catalog."C"
);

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

CREATE TABLE perdure.lanes (
    lane uuid NOT NULL,
    head bigint NOT NULL,
    turn bigint NOT NULL,
    priority integer NOT NULL,
    blocked boolean DEFAULT false NOT NULL,
    queue text NOT NULL COLLATE pg_catalog."C",
    tenant text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C"
);

CREATE TABLE perdure.messages (
    task bigint NOT NULL,
    number bigint NOT NULL,
    sequence bigint NOT NULL,
    sent_at bigint NOT NULL,
    kind integer NOT NULL,
    name text NOT NULL,
    payload bytea NOT NULL
);

CREATE TABLE perdure.notices (
    session bigint NOT NULL,
    task bigint NOT NULL
);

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
    result bytea
);

CREATE TABLE perdure.published (
    task bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    value bytea NOT NULL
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
ALTER TABLE ONLY perdure.snapshots ALTER COLUMN image SET STORAGE EXTERNAL;

CREATE TABLE perdure.staged (
    session bigint NOT NULL,
    batch bigint NOT NULL,
    number integer NOT NULL,
    content bytea NOT NULL
);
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

INSERT INTO perdure.journal VALUES (1, 0, 1, 1798284903355599, 1, 'charge', '\x');
INSERT INTO perdure.journal VALUES (1, 1, 1, 1798284903367559, 34, 'charge', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a227468652062616e6b2069732062757379222c2272657472795f61745f7573223a313739383238343930333336383535392c2274797065223a227374643a3a72756e74696d655f6572726f72227d');
INSERT INTO perdure.journal VALUES (1, 2, 1, 1798284903368689, 32, 'charge', '\x22313235302063686172676564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (1, 3, 2, 1798284903369086, 1, 'wrap', '\x');
INSERT INTO perdure.journal VALUES (1, 4, 2, 1798284903371444, 33, 'wrap', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a226e6f207061706572222c2274797065223a22706572647572653a3a4e6f6e526574727961626c65227d');
INSERT INTO perdure.journal VALUES (1, 5, 0, 1798284903371935, 8, '', '\x226e6f20706170657222');
INSERT INTO perdure.journal VALUES (1, 6, 3, 1798284903372123, 7, 'cooling-off', '\x');
INSERT INTO perdure.journal VALUES (1, 7, 4, 1798284903372132, 2, '', '\x7b226475655f7573223a313739383238343930333337333132372c226475726174696f6e5f7573223a313030307d');
INSERT INTO perdure.journal VALUES (1, 8, 4, 1798284903373204, 36, '', '\x');
INSERT INTO perdure.journal VALUES (1, 9, 5, 1798284903373528, 6, 'uuid', '\x2230383437356637322d316532652d346437322d626534662d37643232626333643866376222');
INSERT INTO perdure.journal VALUES (1, 10, 6, 1798284903375879, 4, 'ship', '\x22646f6e652f3622');
INSERT INTO perdure.journal VALUES (2, 0, 1, 1798284903381973, 1, 'pack', '\x');
INSERT INTO perdure.journal VALUES (2, 1, 1, 1798284903387426, 32, 'pack', '\x22207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (1, 11, 6, 1798284903388097, 39, 'ship', '\x22646f6e65207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (1, 12, 7, 1798284903394354, 3, 'approved', '\x');
INSERT INTO perdure.journal VALUES (3, 0, 1, 1798284903456705, 1, 'charge', '\x');
INSERT INTO perdure.journal VALUES (3, 1, 1, 1798284903463370, 34, 'charge', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a227468652062616e6b2069732062757379222c2272657472795f61745f7573223a313739383238343930333436343337302c2274797065223a227374643a3a72756e74696d655f6572726f72227d');
INSERT INTO perdure.journal VALUES (3, 2, 1, 1798284903467365, 32, 'charge', '\x22313235302063686172676564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (3, 3, 2, 1798284903467969, 1, 'wrap', '\x');
INSERT INTO perdure.journal VALUES (3, 4, 2, 1798284903471473, 33, 'wrap', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a226e6f207061706572222c2274797065223a22706572647572653a3a4e6f6e526574727961626c65227d');
INSERT INTO perdure.journal VALUES (3, 5, 0, 1798284903472044, 8, '', '\x226e6f20706170657222');
INSERT INTO perdure.journal VALUES (3, 6, 3, 1798284903475883, 7, 'cooling-off', '\x');
INSERT INTO perdure.journal VALUES (3, 7, 4, 1798284903475896, 2, '', '\x7b226475655f7573223a313739383238343930333437363838372c226475726174696f6e5f7573223a313030307d');
INSERT INTO perdure.journal VALUES (3, 8, 4, 1798284903479392, 36, '', '\x');
INSERT INTO perdure.journal VALUES (3, 9, 5, 1798284903479916, 6, 'uuid', '\x2266396561326338352d636332322d346366612d613534362d61376638656432633039346222');
INSERT INTO perdure.journal VALUES (3, 10, 6, 1798284903480172, 4, 'ship', '\x2277616974696e672f3622');
INSERT INTO perdure.journal VALUES (4, 0, 1, 1798284903483345, 1, 'pack', '\x');
INSERT INTO perdure.journal VALUES (4, 1, 1, 1798284903487431, 32, 'pack', '\x22207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (3, 11, 6, 1798284903488089, 39, 'ship', '\x2277616974696e67207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (3, 12, 7, 1798284903493976, 3, 'approved', '\x');
INSERT INTO perdure.journal VALUES (1, 13, 7, 1798284903508807, 37, 'approved', '\x22617070726f766564206561726c7922');
INSERT INTO perdure.journal VALUES (1, 14, 8, 1798284903509454, 3, 'note', '\x');
INSERT INTO perdure.journal VALUES (1, 15, 8, 1798284903509460, 37, 'note', '\x2266726167696c6522');
INSERT INTO perdure.journal VALUES (6, 0, 1, 1798284903604134, 1, 'charge', '\x');
INSERT INTO perdure.journal VALUES (6, 1, 1, 1798284903615496, 34, 'charge', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a227468652062616e6b2069732062757379222c2272657472795f61745f7573223a313739383238343930333631363439362c2274797065223a227374643a3a72756e74696d655f6572726f72227d');
INSERT INTO perdure.journal VALUES (6, 2, 1, 1798284903616621, 32, 'charge', '\x22313235302063686172676564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (6, 3, 2, 1798284903617040, 1, 'wrap', '\x');
INSERT INTO perdure.journal VALUES (6, 4, 2, 1798284903619445, 33, 'wrap', '\x7b22617474656d707473223a312c22636f6465223a22737465705f6661696c6564222c226d657373616765223a226e6f207061706572222c2274797065223a22706572647572653a3a4e6f6e526574727961626c65227d');
INSERT INTO perdure.journal VALUES (6, 5, 0, 1798284903619940, 8, '', '\x226e6f20706170657222');
INSERT INTO perdure.journal VALUES (6, 6, 3, 1798284903620176, 7, 'cooling-off', '\x');
INSERT INTO perdure.journal VALUES (6, 7, 4, 1798284903620186, 2, '', '\x7b226475655f7573223a313739383238343930333632313138302c226475726174696f6e5f7573223a313030307d');
INSERT INTO perdure.journal VALUES (6, 8, 4, 1798284903621257, 36, '', '\x');
INSERT INTO perdure.journal VALUES (6, 9, 5, 1798284903621572, 6, 'uuid', '\x2230653536656631642d656236362d346531322d626665342d39393732613038386264616422');
INSERT INTO perdure.journal VALUES (6, 10, 6, 1798284903621825, 4, 'ship', '\x2268656c642f3622');
INSERT INTO perdure.journal VALUES (7, 0, 1, 1798284903632030, 1, 'pack', '\x');
INSERT INTO perdure.journal VALUES (7, 1, 1, 1798284903636019, 32, 'pack', '\x22207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (6, 11, 6, 1798284903636417, 39, 'ship', '\x2268656c64207061636b6564206279207468652077726974657222');
INSERT INTO perdure.journal VALUES (6, 12, 7, 1798284903641246, 3, 'approved', '\x');

INSERT INTO perdure.lanes VALUES ('d8e21e29-885c-536f-da8e-246f4d29f1e6', 5, 20, 0, false, 'later', '', 'fulfil');

INSERT INTO perdure.messages VALUES (3, 1, 0, 1798284903455993, 1, 'note', '\x2266726167696c6522');
INSERT INTO perdure.messages VALUES (6, 1, 0, 1798284903603948, 1, 'note', '\x2266726167696c6522');

INSERT INTO perdure.payloads VALUES (2, '\x22646f6e6522', NULL, '\x22646f6e65207061636b6564206279207468652077726974657222');
INSERT INTO perdure.payloads VALUES (3, '\x31323530', NULL, NULL);
INSERT INTO perdure.payloads VALUES (4, '\x2277616974696e6722', NULL, '\x2277616974696e67207061636b6564206279207468652077726974657222');
INSERT INTO perdure.payloads VALUES (1, '\x31323530', NULL, '\x2231323530206368617267656420627920746865207772697465722c20646f6e65207061636b656420627920746865207772697465722c20617070726f766564206561726c792c2066726167696c6522');
INSERT INTO perdure.payloads VALUES (5, '\x3939', NULL, NULL);
INSERT INTO perdure.payloads VALUES (6, '\x31323530', NULL, NULL);
INSERT INTO perdure.payloads VALUES (7, '\x2268656c6422', NULL, '\x2268656c64207061636b6564206279207468652077726974657222');

INSERT INTO perdure.published VALUES (1, 'reference', '\x2230383437356637322d316532652d346437322d626534662d37643232626333643866376222');
INSERT INTO perdure.published VALUES (1, 'stage', '\x227368697070656422');
INSERT INTO perdure.published VALUES (3, 'reference', '\x2266396561326338352d636332322d346366612d613534362d61376638656432633039346222');
INSERT INTO perdure.published VALUES (3, 'stage', '\x227368697070656422');
INSERT INTO perdure.published VALUES (6, 'reference', '\x2230653536656631642d656236362d346531322d626665342d39393732613038386264616422');
INSERT INTO perdure.published VALUES (6, 'stage', '\x227368697070656422');

INSERT INTO perdure.queues VALUES ('later', 0, 0, 0, 0, 1000000, true, 18, 0);
INSERT INTO perdure.queues VALUES ('orders', 5, 0, 0, 0, 1000000, false, 24, 0);
INSERT INTO perdure.queues VALUES ('default', 0, 0, 0, 0, 1000000, false, 28, 0);

INSERT INTO perdure.sessions VALUES (5631672151238165847, 19, NULL, '2026-12-26 11:35:18.659666+00', true, '00:00:15', 1, 'host:23710:610c0695', '3c903fa990c0b72d8d5b71841a041d6b106df791', '{perdure.schedule,ship,fulfil}');

INSERT INTO perdure.signal_keys VALUES (1, 'note', 'once');
INSERT INTO perdure.signal_keys VALUES (3, 'note', 'once');
INSERT INTO perdure.signal_keys VALUES (6, 'note', 'once');

INSERT INTO perdure.snapshots VALUES (3, '\x04224d1864500855000000f42608011008180d200d28d8e282a7fdf09803420f0a0b636f6f6c696e672d6f666610014a360807123208031208617070726f766564202c00f2023962502a0000550000480350a08d0659000100604060808ece1c00000000e4de8efb', '\x5d2a4d18100000005044534701000000a6714f5448c3b57804224d186450087a0a0000f14c0a380a283363393033666139393063306237326438643562373138343161303431643662313036646637393112056c696e75781a05616d64363412da060801120666756c66696c19aba57d2047213c9320012a1b0a04766f6964120600111a0600f10921e02d6600005500003a12090020a16709130000110030b2090052421209281f0b003211602409005448085212090d00321100251600905a120900b0f69ae516140021b0f70900516a08f31f2a5c00f032910130555383097f0000620d89d6bdcde52d0100044801000472b003080110011a0b080718a0014202100158011a04080318011a05080718c0051a0608021801501500f0100a20081a06080c1808200e1a04080218041a06080e182020041a08080718103d00601a0a080718680a00f00058011a06080d180820051a040807182400711d1828200830201000113806001110300051304202100377000018007106080b18082011850030081a040e00012c00111806000012002001188e0011038000002c00131d0800111e22001310340011005c0012185c00f42c22060a0408012001220a0a080802100318492001226e0a6c08031005182d2a100806100618012080c1c8bd96e10438012a1008071007180120fcc01200920e08081008180120e02400412a0e0809100015c01000730a1009180120b010003110080b20001290100012407c005304100d183288006205100d182a209c001306080013070800f0070820012a0a08e8d7988380a0151001320a08e58aa8810c00f106037afd0109ddbe73745190c5171279080111e85267e5013219a0ff4a02f85820082d489a4f0b323f746865206f6e63652d696e697469616c697a6564207661726961626c6520605f5f63787861626976313a3a5f5f7465726d696e6174655f68616e646c6572603a1b706572647572653a3a64657461696c3a3a506f72743a3a74616b6512777b0022400b84009f20282db13dece9323d7b000c0d5900cf6573636170655f6d7574657879000bf00e1a3208121013181932090814180a2a0100300132090815180b20682a010b00f10e16180c20702a010232090817180d20782a01031a04081818081a4608193800f20106180620102a0100320908071807200c3800340818083800f00609180820502a01033209080a180920402a010432098b024020202a01d202f0001a18031a0b081b18133a02060742011903311c18161903f1041d18051a08081e101f181820041a110820102175003122180fad00431a1c0814c000202318860001c0007024180e20302a018a0316255600f0050f0826101f18193207082718072a01001a080828110010201b00112959005007082a18111b00311a082257000011001212dd00502b181320085500333008231c00322c18141c00312d18151c00603209082e1813d800003101502f181620283101333b0830320032311808320030321817270000630152331818202432003134181932006032090835181ac40000180431361816c403d337180b1a040838181a1a1a08395100323a181b5100303b1807870171011a0f083c103de700303e181ccc003104083fe5039140180a1a0608411816e50393421814201e1a1a0843490032441813490031451818cc00a01a040846181a1a0608472200401a250848080008f6003149181a2a00603209084a181a7e00ff140222020801220208022204080410052202080c2202080e2202080f22020810220208118f020a253a21cc02f31d4675747572653c7374643a3a737472696e673e3a3a6765743a242e2f72756e74696d652f696e636c7564652f3500212f663400472e6870706600c2746573743a3a6b6570743a3a4506403a1a2e2f1600f101732f666f726d6174732f6f72646572733900f516036374783a0563656e74733a077061796d656e743a0670617263656c3a08617070726f76610a004365723a5d7e0006d803885461736b426f6479bd005520282a29282a00f701436f6e74657874262c20696e74292c20e600011300cf3e3a3a63616c6c3c303e3a2fef0007024804412f6465669304216f6ec100155a66000220000f9000382f3a225c0006bd426173653a3a72756e3a1d2400e346696265723a3a656e7472793a151f00ff015f7377697463685f6f726967696e3a43350131130f5c0005fb00140c5600019f00500866756e632801603a0961726775da01f50b733a06726573756c743a04627974653a246672616d65206f66204b00002a020b40027704636861723a23b6010fdb0105253a11480004f401303a0369520202d402203a0345001f13ed020114073a00120a1e0002c300005802010a002207634402203a2742000323030f660209813a0a7475706c653c5f026001303a156f700c0128616ca702333e3a07a800f02a3a05706f72745f3a0973657175656e63655f3a055f767074723a0d7468726561645f6c6f63616c733a13656e636c6f73696e675f6f706572615500b13a076661696c7572653a04e506f00b0269643a0963616e63656c6c65643a07736869656c64733a07725d00b473743a0573746570733a16f400054c03003f00f0052a3a0d756e7369676e6564206c6f6e673a0776747507412a3a0c548b00124c8a00510a65786365d500c0733a0c6572726f725f6e756d7c02150d1a00105fc200111433012a5f5f160037135f4d1200506f626a65631702556f6f6c3a0c800000bc010ee2020067021252cb003d2a3a1ac500c45374657043616c6c2a3a1045a30040476c6f623f01b3066361756768743a08756e0a001005ca0a372a3a0b5500243a084300f20b3a0870726576696f75733a046e65787432a50108021aa001e82baf080f02001513a0010b130731007377616974696e670e000602001390320b0402003165052a200924e20412000f020013f30d2af001080510e8011ae801a01f00007f0300000062435ee5077d98908b00222020a80b0f02000d313adb34830004020004c3003252a9511800122248001378bb001301290005600003200013d0200022af80d30022f0213800042000130538000f02000504500004c0001360c0002268265000932a66080510601a60b018001390080032d8b265a8000f02001404d800046800222023a80023e708680069c50508061ac0af00009f01043000134030000f02000d0430000450012210b5030d131c3900131e08000402001390230d131a11000c200013105001130620000035052367650d0030000000030200020014e809000202004a40008793120003020004c801040800130b18001326f8011350900013241800040800040200130909001332300004f00004a00013c0b000042800031303232f36380004f202133c40001308180013411000043802044001737368697070656426000e020004b10104e0010f02007513d0900313e00803393f162bb002042000130058022fa00e20000304a8022280b4480213d85800044304137040002394fbc8027456080510501a50080104970f0f02000d05280003be0f139058002340f258007426080510201a20480005300003020022ffdf5004202a98a3044490011a9062020f02002e0ceb0404611005020003b3000502000b10003114002c7b018f2a36080510301a302800052af0ff830132c522373800f2010208052a250809101f1a1f31323530208403506420627920550e61777269746572560004270003f6025a207061636b290050657200000000000000b30e7afd5d2a4d182000000059c8dabb5319aefeedf6ac2b40cbb2af698f955af1cc2ba422146c0ff83d73bb');
INSERT INTO perdure.snapshots VALUES (6, '\x04224d1864500855000000f42608011008180d200d289ee18ba7fdf09803420f0a0b636f6f6c696e672d6f666610014a360807123208031208617070726f766564202c00f2023962502a0000550000480350a08d0659000100604060808ece1c000000000b539e30', '\x5d2a4d18100000005044534701000000a6714f5448c3b57804224d18645008320a0000f14c0a380a283363393033666139393063306237326438643562373138343161303431643662313036646637393112056c696e75781a05616d64363412d5060801120666756c66696c1987ec1bb936d79fa020012a1b0a04766f6964120600111a0600f10921e02d6600005500003a12090040c36709130000110050d4090052421209b8410b003211a04609005448085212090d00321140471600905a120900b0f89ae5163e0021b0f90900516a08f31f2a5c00f03291013035cf82097f0000620d8996becde52d01000448010004729f03080110011a0b080718a0014202100158011a04080318011a05080718c0051a0608021801501500f0100a20081a06080c1808200e1a04080218041a06080e182020041a08080718103d00601a0a080718680a00f00058011a06080d180820051a040807182400711d1828200830201000113806001110300051304202100377000018007106080b18082011850030081a040e00012c00111806000012002001188e0011038000002c00131d0800111e22001310340011005c0012185c00f00322060a0408012001220b0a090802100318c90d00f5165c0a5a08031005182b2a1008061006180120c085d1be96e10438012a1008071007180120bc1200a10e08081008180120a0862400412a0e0809100015801000720a1009180120f03200c1220a0a080804100c183220010c006205100c182a208b001306080013070800f0070820012a0a08e8d7988380a0151001320a08e58aa8810c00f106037a890209ddbe73745190c517127f080111e85267d4013219a0ff3902f85e20082d489a4f0b323f746865206f6e63652d696e697469616c697a6564207661726961626c6520605f5f63787861626976313a3a5f5f7465726d696e6174655f68616e646c6572603a21706572647572653a3a64657461696c3a3a506f72743a3a636865636b706f696e74127d810022400b8a009f20282db13dece9323d81000c0d5f00cf6573636170655f6d757465787f0011f00e1a3208111012181932090813180a2a0100300132090814180b20682a010b00f10e15180c20702a010232090816180d20782a01031a04081718081a3b08183800f20106180620102a0100320908071807200c3800340818083800f01609180820502a01033209080a180920402a01041a04081918031a0b081a18133a02060742010903311b18160903f1041c18051a08081d101e181820041a11081f10206a003121180fa200431a1c0813b5002022187b0001b5007023180e20302a017a0316245600f0050f0825101e18193207082618072a01001a080827110010201b00112859005007082918111b00311a082157000011001212d200502a181320085500333008221c00322b18141c00312c18151c00823209082d181320202601502e181620282601333b082f320032301808320030311817270000580152321818202432003133181932006032090834181ac40000080431351816b403d336180b1a040837181a1a1a083851003239181b5100303a18077c0171011a0f083b103ce700303d181ccc003104083ed503913f180a1a0608401816d50393411814201e1a1a0842490032431813490031441818cc00a01a040845181a1a0608462200401a250847080008f6003148181a2a006032090849181a7e00ff140222020801220208022204080410052202080b2202080d2202080e2202080f220208108a0210253a1ccd0269436f6e7465782703f3053a252e2f72756e74696d652f696e636c7564652f3000222f632f00632e6870703a1b1500e23a3a746573743a3a6b6570743a3a3706403a1a2e2f1600f101732f666f726d6174732f6f72646572733900f519036374783a0563656e74733a077061796d656e743a0670617263656c3a08617070726f76616c3a5d600004d103f50a5461736b426f64793c7374643a3a737472696e6720282a29282a0003cf0097262c20696e74292c202900011300cf3e3a3a63616c6c3c303e3a2fe60007027000412f6465668c04216f6eb700155a66000220000f9000382f3a225c0006bd426173653a3a72756e3a1d2400e346696265723a3a656e7472793a151f00ff015f7377697463685f6f726967696e3a43350131130f5c0005fb00140c5600019f00500866756e632801603a0961726775d001f50b733a06726573756c743a04627974653a246672616d65206f66204b000020020b36027704636861723a23b6010fdb0105253a11480004f401303a03694802021702203a03450078134675747572653002343e3a073a00120a1e0002c300005802010a001307e402203a2742000f660210813a0a7475706c653c5f026001303a156f700c012b616c770003a800f02a3a05706f72745f3a0973657175656e63655f3a055f767074723a0d7468726561645f6c6f63616c733a13656e636c6f73696e675f6f706572615500b13a076661696c7572653a04de06f00b0269643a0963616e63656c6c65643a07736869656c64733a07725d00b473743a0573746570733a16f400091d07f0052a3a0d756e7369676e6564206c6f6e673a0776746e07412a3a0c548b00124c8a00510a65786365d500c0733a0c6572726f725f6e756d7c02150d1a00105fc200111433012a5f5f160037135f4d1200506f626a65631702556f6f6c3a0c800000bc010ee2020067021252cb003d2a3a1ac500c45374657043616c6c2a3a1045a30040476c6f623f01b3066361756768743a08756e0a001005b20a372a3a0b5500243a084300f20b3a0870726576696f75733a046e65787432a50108021aa001e82ba8080f02001513e0e90a130431004368656c640b00090200221042fb0a0402003165052a190914e239000f020014f30d2ae001080510d8011ad801a01f00007f0300000010b053f12b3b98d08b001ba06b000f0200053117dd3483001320300022f043a3001307310004080004580013f0280013600800223751c300041000043000130c400024000109000a020013080f0004580004b0003116f8299000b12a26080510201a2041a9511000042800226045a0002244087800832ac50508061ac0054f00010200004f01043000138030000f02000d04300004c0002210b59b0c13193900131e08000402001390bb0c131a11000c2000135048011306200000e5042367650d0030000000b30100020014e809000202004a400087931200030200044701040800130b1800132620011350900013241800040800040200130909001332300004f00004a000220044580104100000c302232f3635001600db02133c400004c00104a0010f0200b513109e0e13203802313f162b8002040200042000134020002fa00e20000304a8022280b448021318580004f30313b040002394fbc8027456080510501a506800042f0f0f02000d04280004560f13d058002340f2580003480304480004300004020022ffdf0004202a9853044490011a9062020f02002e1b809b0404a3000402000f10000d3114002c7b018f2a36080510301a303800052af0ff830132c522373800f2010208052a250809101f1a1f31323530208403506420627920f80d61777269746572560004270000f6025d207061636b260050000000000000000000ee14f1af5d2a4d1820000000ee78e8721daa11e25aa38cae75d9181f7e0b268c9966627534488a46b930eec7');

INSERT INTO perdure.store VALUES (1, true);

INSERT INTO perdure.tasks VALUES (6, -6872537876310266745, 1, 5631672151238165847, 1, 1, 1, 0, 2, 1798284903594050, NULL, NULL, NULL, NULL, NULL, NULL, 13, '2870d2c7-bdd9-98d4-fe7e-a9409056d01b', 0, 0, 4, 2, true, false, false, false, false, 'held', 'fulfil', 'orders', 'acme', NULL, '3c903fa990c0b72d8d5b71841a041d6b106df791', '3c903fa990c0b72d8d5b71841a041d6b106df791', '{}');
INSERT INTO perdure.tasks VALUES (2, 7988032094441882868, 1, NULL, 1, 1, 1, 0, 0, 1798284903375890, NULL, NULL, NULL, 1798284903388097, 1, 6, NULL, 'ab31480b-4590-7a27-e9b4-822b2e881e96', 0, 0, 6, 6, false, false, false, false, false, 'done/6', 'ship', 'default', '', 'done', '3c903fa990c0b72d8d5b71841a041d6b106df791', NULL, '{}');
INSERT INTO perdure.tasks VALUES (4, -8051513036758169087, 1, NULL, 1, 1, 1, 0, 0, 1798284903480190, NULL, NULL, NULL, 1798284903488089, 3, 6, NULL, 'ab31480b-4590-7a27-e9b4-822b2e881e96', 0, 0, 9, 6, false, false, false, false, false, 'waiting/6', 'ship', 'default', '', 'waiting', '3c903fa990c0b72d8d5b71841a041d6b106df791', NULL, '{}');
INSERT INTO perdure.tasks VALUES (1, -2141801116196264034, 1, NULL, 1, 1, 1, 0, 3, 1798284903333296, NULL, NULL, NULL, 1798284903510000, NULL, NULL, NULL, '2870d2c7-bdd9-98d4-fe7e-a9409056d01b', 0, 0, 4, 6, false, false, false, false, false, 'done', 'fulfil', 'orders', 'acme', NULL, '3c903fa990c0b72d8d5b71841a041d6b106df791', NULL, '{}');
INSERT INTO perdure.tasks VALUES (3, -7837352662160005717, 1, NULL, 1, 1, 1, 0, 2, 1798284903453172, NULL, NULL, NULL, NULL, NULL, NULL, 13, '2870d2c7-bdd9-98d4-fe7e-a9409056d01b', 0, 0, 4, 2, true, false, false, false, false, 'waiting', 'fulfil', 'orders', 'acme', NULL, '3c903fa990c0b72d8d5b71841a041d6b106df791', '3c903fa990c0b72d8d5b71841a041d6b106df791', '{}');
INSERT INTO perdure.tasks VALUES (5, 8975008673210421073, 0, NULL, 1, 0, 1, 0, 0, 1798284903585546, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'd8e21e29-885c-536f-da8e-246f4d29f1e6', 0, 0, 2, 1, false, false, false, false, false, 'new', 'fulfil', 'later', '', NULL, NULL, NULL, '{}');
INSERT INTO perdure.tasks VALUES (7, 5243022536139946521, 1, NULL, 1, 1, 1, 0, 0, 1798284903621847, NULL, NULL, NULL, 1798284903636417, 6, 6, NULL, 'ab31480b-4590-7a27-e9b4-822b2e881e96', 0, 0, 6, 6, false, false, false, false, false, 'held/6', 'ship', 'default', '', 'held', '3c903fa990c0b72d8d5b71841a041d6b106df791', NULL, '{}');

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

CREATE INDEX lanes_in_order ON perdure.lanes USING btree (name, queue, priority DESC, turn) WHERE (NOT blocked);

CREATE INDEX lanes_of_tenant ON perdure.lanes USING btree (tenant, queue);

CREATE INDEX notices_session_idx ON perdure.notices USING btree (session);

CREATE INDEX sessions_live ON perdure.sessions USING btree (live) WHERE live;

CREATE INDEX tasks_attached ON perdure.tasks USING btree (parent, spawn_sequence) WHERE attached;

CREATE INDEX tasks_by_name ON perdure.tasks USING btree (name, key) WHERE (run > 0);

CREATE INDEX tasks_by_queue ON perdure.tasks USING btree (queue, key) WHERE (run > 0);

CREATE INDEX tasks_by_status ON perdure.tasks USING btree (status, key) WHERE (run > 0);

CREATE INDEX tasks_by_time ON perdure.tasks USING btree (((key / 4096)), submitted_at) WHERE (run > 0);

CREATE INDEX tasks_deadline ON perdure.tasks USING btree (deadline) WHERE ((deadline IS NOT NULL) AND (status < 6) AND (NOT cancel_requested));

CREATE INDEX tasks_delayed ON perdure.tasks USING btree (wake_at) WHERE ((status = 1) AND (wake_at IS NOT NULL));

CREATE INDEX tasks_ended ON perdure.tasks USING btree (ended_at) WHERE (ended_at IS NOT NULL);

CREATE INDEX tasks_held ON perdure.tasks USING btree (owner, queue) WHERE (owner IS NOT NULL);

CREATE INDEX tasks_ready ON perdure.tasks USING btree (lane, key) WHERE ((status = 1) AND (wake_at IS NULL));

CREATE INDEX tasks_started ON perdure.tasks USING btree (queue, tenant) WHERE started;

CREATE INDEX tasks_waiting ON perdure.tasks USING btree (name, queue, woken, wake_at) WHERE ((status = 2) AND (wake_at IS NOT NULL));

CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON perdure.outbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION perdure.empty_outbox();

