-- What every kind of call needs: its arguments, its version and a durable commit.

-- A client checks the version when it connects, and may outlive it. Reading the row also keeps an
-- upgrade from beginning until this transaction has ended.
CREATE FUNCTION perdure.check_version(args jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  stored int := (SELECT version FROM perdure.store);
BEGIN
  IF args->'version' IS DISTINCT FROM to_jsonb(stored) THEN
    RAISE feature_not_supported USING MESSAGE = format(
      'the store has been upgraded to schema version %s since this program opened it; '
      'use a newer perdure', stored);
  END IF;
END $$;

-- A commit whose wait for a synchronous standby was cancelled is visible, though a failover may lose
-- it. A transaction that reports what it found must therefore wait for the standby itself, and only
-- one that has written does. This is the least that counts as a write, and it holds up nobody.
CREATE FUNCTION perdure.make_commit_wait() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM perdure.store FOR KEY SHARE;
END $$;

CREATE FUNCTION perdure.staged_bytes(ref jsonb) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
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

-- A payload, given as [offset, size] in the batch's blob or as the number of a staged one.
CREATE FUNCTION perdure.bytes(blob bytea, ref jsonb) RETURNS bytea LANGUAGE sql STABLE AS $$
  SELECT CASE jsonb_typeof(ref) WHEN 'array' THEN substr(blob, (ref->0)::int + 1, (ref->1)::int)
         ELSE perdure.staged_bytes(ref) END
$$;

CREATE FUNCTION perdure.bigints(list jsonb) RETURNS bigint[] LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN ARRAY(SELECT jsonb_array_elements(list)::bigint);
END $$;
