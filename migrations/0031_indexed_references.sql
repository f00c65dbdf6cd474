-- Columns and rows for what queries used to search serialised bytes for. The scheduler's commit
-- writes them (services/shared/index.h), and the bytes are searched here for the last time.

-- What an event names: a picture, a patch, the run that it queues, or the run that it joins.
CREATE TABLE event_references (
    session_id  text COLLATE "C" NOT NULL,
    kind        text NOT NULL,
    target      text COLLATE "C" NOT NULL,
    seq         bigint NOT NULL,
    run_id      text COLLATE "C",  -- the event's own
    PRIMARY KEY (session_id, kind, target, seq)
);

-- The table is written at every turn, so a trigger stands in for a foreign key.
CREATE FUNCTION forget_references() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM event_references WHERE session_id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER event_references AFTER DELETE ON sessions
    FOR EACH ROW EXECUTE FUNCTION forget_references();

-- Postgres refuses \u0000, and an event that has been tampered with may be no JSON at all.
CREATE FUNCTION pg_temp.parsed(payload bytea) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN replace(convert_from(payload, 'UTF8'), '\u0000', '\u0020')::jsonb;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;

INSERT INTO event_references
SELECT session_id, kind, target, seq, event ->> 'run_id'
FROM (SELECT session_id, seq, type, pg_temp.parsed(payload) AS event FROM events
      WHERE type IN ('run.queued', 'changes.captured', 'changes.seen', 'question.asked')
         OR type IN ('message.user', 'tool.finished')
            AND (position('"image_id":'::bytea IN payload) > 0
                 OR position('"joined_run_id":'::bytea IN payload) > 0)
      OFFSET 0) e,
    LATERAL (
        SELECT 'queued_run', event ->> 'run_id' WHERE type = 'run.queued'
        UNION SELECT 'patch', event #>> '{data,patch}'
            WHERE type IN ('changes.captured', 'changes.seen', 'question.asked')
              AND event #>> '{data,patch}' ~ '^[0-9a-f]{64}$'
        UNION SELECT 'joined_run', event #>> '{data,joined_run_id}' WHERE type = 'message.user'
        UNION SELECT 'picture', event #>> '{data,image,image_id}' WHERE type = 'tool.finished'
        UNION SELECT 'picture', id #>> '{}'
            FROM jsonb_path_query(event, '$.data.images[*].image_id') id WHERE type = 'message.user'
    ) named (kind, target)
WHERE target IS NOT NULL;

-- The commit now links a pull request to the session that opened it.
DROP TRIGGER threads ON events;
DROP FUNCTION on_pull_request, note_pull_request;

-- The collection of blobs reads these messages. A writer that does not say errs on the safe side.
ALTER TABLE messages ADD COLUMN has_blobs boolean NOT NULL DEFAULT false, DISABLE TRIGGER append_only;
UPDATE messages SET has_blobs = true WHERE least(position('\xa4626c6f62'::bytea IN body), 1) = 1;
ALTER TABLE messages ALTER COLUMN has_blobs SET DEFAULT true, ENABLE TRIGGER append_only;
DROP INDEX messages_with_blobs;
CREATE INDEX messages_with_blobs ON messages (session_id) WHERE has_blobs;

-- The names of a session's repositories and branch, a line each, for the inbox's search. What is
-- found here may have more in it than those, so the gateway checks each match against the state.
ALTER TABLE sessions ADD COLUMN search_text text NOT NULL DEFAULT '';
UPDATE sessions SET search_text = array_to_string(ARRAY(
    SELECT name[1] FROM regexp_matches(encode(state, 'escape'),
        '(?:\\244repo|\\246branch)(?:\\[0-7]{3}|\\\\)((?:\\[0-7]{3}|\\\\)*[^\\]*)', 'g') name), E'\n');
