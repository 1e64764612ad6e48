-- Makes tasks, and tells a repeated submission from a conflict.

-- Moves the first sequence number of each new task past those in the ids that an earlier task of its
-- id has left behind. A task does not look at those that follow it among `keys`.
CREATE FUNCTION perdure.skip_taken_numbers(keys bigint[], ids text[]) RETURNS void
LANGUAGE plpgsql AS $$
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
END $$;

-- As `same_payload` in stored_messages.hpp. A submission has digests only if its input has messages.
CREATE FUNCTION perdure.same_input(task_key bigint, submission jsonb, blob bytea) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN (SELECT coalesce(
      first_wire_sha256 = decode(submission->>'wire_sha256', 'hex'),
      coalesce(first_input_sha256, sha256(input)) IN (
        decode(submission->>'plain_sha256', 'hex'), sha256(perdure.bytes(blob, submission->'input'))),
      false)
    FROM perdure.payloads WHERE task = task_key);
END $$;

-- Makes a list of tasks in one statement, and gives replies as `signal` does. They are children if
-- `spawner` is a task.
CREATE FUNCTION perdure.submit(list jsonb, blob bytea, now bigint, spawner perdure.tasks)
RETURNS jsonb LANGUAGE plpgsql AS $$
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
