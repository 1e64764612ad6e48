-- Starts pending tasks, in the order that flow.hpp gives.

-- What a poll has claimed so far, and how much more it may.
CREATE TYPE perdure.haul AS (keys bigint[], room int, input_room bigint, next_at bigint);

CREATE FUNCTION perdure.take(haul perdure.haul, task_key bigint, me perdure.sessions)
RETURNS perdure.haul LANGUAGE plpgsql AS $$
DECLARE
  size int;
  was_deferred boolean;
BEGIN
  UPDATE perdure.tasks SET status = @TaskStatus::running, started = true, owner = me.id,
    generation = generation + 1,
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

-- Nothing but a start raises what the limits count, so they hold exactly if starts take turns.
-- The lock's first key spells "perd".
CREATE FUNCTION perdure.lock_starts() RETURNS void LANGUAGE sql AS $$
  SELECT pg_advisory_xact_lock(1885696612, 1)
$$;

-- How many more of a queue's tasks a worker may hold. Null is no limit.
CREATE FUNCTION perdure.room_in_worker(queue_name text, me bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
  RETURN (SELECT greatest(0, concurrency_per_worker - (
            SELECT count(*) FROM perdure.tasks WHERE owner = me AND queue = queue_name))
          FROM perdure.queues WHERE name = queue_name AND concurrency_per_worker > 0);
END $$;

CREATE FUNCTION perdure.rate_opens_at(q perdure.queues, now bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
  IF q.starts = 0 THEN
    RETURN now;
  END IF;
  RETURN greatest(now, (SELECT least(at::numeric + q.per, 9223372036854775807) FROM perdure.starts
                        WHERE queue = q.name AND number = q.last_start - q.starts + 1));
END $$;

-- What decides whether a worker may start a lane's tasks.
CREATE TYPE perdure.lane_kind AS (name text COLLATE "C", deferred_in text[] COLLATE "C");

-- A queue that has lanes for a worker, and room that is null for no limit.
CREATE TYPE perdure.opening AS (
  queue perdure.queues, kinds perdure.lane_kind[], room bigint, opens_at bigint);

CREATE FUNCTION perdure.openings(me perdure.sessions, now bigint) RETURNS SETOF perdure.opening
LANGUAGE plpgsql AS $$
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

-- Puts the arrivals in their lanes, with delayed tasks whose time has come.
CREATE FUNCTION perdure.admit(now bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  due bigint[] := ARRAY(SELECT key FROM perdure.tasks
                        WHERE status = @TaskStatus::pending AND wake_at <= now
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

-- Locks the task that is next in a queue, and moves the line on. Null if there is none.
CREATE FUNCTION perdure.next_in_line(q perdure.queues, kinds perdure.lane_kind[]) RETURNS bigint
LANGUAGE plpgsql AS $$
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
    WHERE status = @TaskStatus::pending AND wake_at IS NULL AND (lane, key) > (l.lane, l.head)
      AND lane <= l.lane
    ORDER BY lane, key LIMIT 1;
    IF NOT FOUND THEN
      DELETE FROM perdure.lanes WHERE lane = l.lane;
    END IF;

    IF t.status = @TaskStatus::pending AND t.wake_at IS NULL AND t.lane = l.lane THEN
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

CREATE FUNCTION perdure.next_arrival(now bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN least((SELECT now FROM perdure.arrivals ORDER BY task DESC LIMIT 1),
               (SELECT wake_at FROM perdure.tasks
                WHERE status = @TaskStatus::pending AND wake_at IS NOT NULL
                ORDER BY wake_at LIMIT 1));
END $$;

CREATE FUNCTION perdure.start_tasks(haul perdure.haul, me perdure.sessions, now bigint)
RETURNS perdure.haul LANGUAGE plpgsql AS $$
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

-- Sets those columns of the queue args.name that args has.
CREATE FUNCTION perdure.set_queue(args jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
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
