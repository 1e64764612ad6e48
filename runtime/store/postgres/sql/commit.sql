-- Applies a batch, as encoding.cpp writes it.

-- A request is a list of submissions, a signal or a control. Returns a list of replies.
CREATE FUNCTION perdure.answer(request jsonb, blob bytea, now bigint, deferred boolean)
RETURNS jsonb LANGUAGE plpgsql AS $$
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

-- A request inside a service's own transaction. That may stay open for long, so a signal locks its
-- task only while the transaction commits.
CREATE FUNCTION perdure.answer_service(args jsonb, blob bytea) RETURNS bytea LANGUAGE plpgsql AS $$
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

CREATE FUNCTION perdure.empty_outbox() RETURNS trigger LANGUAGE plpgsql AS $$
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
CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON perdure.outbox
  DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION perdure.empty_outbox();

-- `unborn` has the failure for each name that no worker defines.
CREATE FUNCTION perdure.spawn(task_key bigint, list jsonb, unborn jsonb, blob bytea, now bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  replies jsonb := perdure.submit(list, blob, now,
                                  (SELECT t FROM perdure.tasks t WHERE key = task_key));
BEGIN
  PERFORM perdure.deliver(task_key, @Message::Kind::child_failed, '',
    (s->'sequence')::bigint, convert_to(
    CASE reply->>0 WHEN 'unknown' THEN unborn->>(s->>'name') ELSE s->>'taken' END, 'UTF8'), now)
  FROM ROWS FROM (jsonb_array_elements(list), jsonb_array_elements(replies)) AS pair (s, reply)
  WHERE reply->>0 <> 'changed';
END $$;

CREATE FUNCTION perdure.conclude(task_key bigint, ending int, outcome bytea, now bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  t perdure.tasks;
BEGIN
  IF ending >= @TaskStatus::succeeded THEN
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

CREATE FUNCTION perdure.replace_input(task_key bigint, next_input bytea) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  UPDATE perdure.payloads
  SET first_input_sha256 = coalesce(first_input_sha256, sha256(input)), input = next_input
  WHERE task = task_key;
  UPDATE perdure.tasks SET input_size = length(next_input) WHERE key = task_key;
END $$;

CREATE FUNCTION perdure.begin_next_run(task_key bigint, next_input bytea, sequence bigint,
                                       task_clock bigint, now bigint)
RETURNS void LANGUAGE plpgsql AS $$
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
  PERFORM perdure.control(child, @Control::Action::cancel, 'parent', now)
  FROM perdure.tasks child WHERE key = ANY (children);
  UPDATE perdure.tasks SET run = run + 1, run_claims = 0, first_sequence = sequence,
    run_clock = task_clock, owner = NULL, woken = true, wake_at = now, diverged_in = '{}'
  WHERE key = task_key;
  PERFORM perdure.wake_workers();
END $$;

-- All of a TaskWrite but its entries.
CREATE FUNCTION perdure.change(task_key bigint, w jsonb, unborn jsonb, blob bytea, now bigint)
RETURNS void LANGUAGE plpgsql AS $$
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

-- Keeps a payload that is sent ahead of its batch, unless that has been applied already.
CREATE FUNCTION perdure.stage(args jsonb, payload bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  me perdure.sessions := perdure.lock_session(args);
BEGIN
  IF me.batch < (args->'batch')::bigint THEN
    INSERT INTO perdure.staged VALUES (me.id, (args->'batch')::bigint, (args->'number')::int, payload)
    ON CONFLICT DO NOTHING;
  END IF;
END $$;

-- Returns null if there were no requests and no lease had ended, or else {replies, held}.
CREATE FUNCTION perdure.commit_batch(args jsonb, blob bytea) RETURNS jsonb LANGUAGE plpgsql AS $$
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
