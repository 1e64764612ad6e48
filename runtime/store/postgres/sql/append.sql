-- Applies a batch that only adds entries to journals, as appending.cpp writes it. Returns false,
-- having changed nothing that matters, if anything is unusual. `commit_batch` then gets the batch.
--
-- It locks no task. The session's row keeps others from freeing the worker's tasks, and what else
-- ends a lease, a termination, also ends the task: these entries then simply came before it.
CREATE FUNCTION perdure.append(
  me bigint, my_epoch bigint, acknowledged bigint, this_batch bigint, sync boolean,
  keys bigint[], generations bigint[], tasks bigint[], positions bigint[], sequences bigint[],
  times bigint[], kinds int[], names bytea[], payloads bytea[]) RETURNS boolean LANGUAGE plpgsql AS $$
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
