-- The events that name a patch, which the collection of blobs then spares: NAMES_A_PATCH.
CREATE INDEX events_with_patches ON events (session_id)
    WHERE type IN ('changes.captured', 'changes.seen', 'question.asked');

-- Sessions that are to be removed, once their runs have ended and their sandbox has stopped.
CREATE TABLE deletions (
    session_id  text COLLATE "C" PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    done_by     text NOT NULL,
    reason      text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now()
);

-- The ids of removed sessions, which are never used again; and of the runs that their sandboxes
-- were named after, so that a driver that was away can be told to remove those.
CREATE TABLE tombstones (
    id  text COLLATE "C" PRIMARY KEY
);

CREATE FUNCTION skip_if_removed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN NOT EXISTS (SELECT FROM tombstones WHERE id = NEW.id) THEN NEW END;
END $$;
CREATE TRIGGER once BEFORE INSERT ON sessions FOR EACH ROW EXECUTE FUNCTION skip_if_removed();

-- Every new run comes with an input, so none can slip in while its session is being removed.
ALTER TABLE inputs ADD FOREIGN KEY (session_id) REFERENCES sessions ON DELETE CASCADE NOT VALID;

CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND current_setting('outboard.removing', true) = 'on' THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION 'the table % is append-only', TG_TABLE_NAME;
END $$;

-- Does nothing, and returns false, unless the session is at rest and still at that version.
CREATE FUNCTION remove_session(doomed text, at_version bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM sessions WHERE id = doomed AND version = at_version FOR UPDATE;
    IF NOT FOUND OR EXISTS (SELECT FROM inputs WHERE session_id = doomed) THEN
        RETURN false;
    END IF;
    PERFORM audit('session.deleted', d.done_by, jsonb_build_object(
            'session_id', s.id, 'owner', s.created_by, 'reason', d.reason,
            'head', jsonb_build_object('seq', s.log_seq, 'mac', encode(s.log_mac, 'hex'))))
        FROM deletions d JOIN sessions s ON s.id = d.session_id WHERE s.id = doomed;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    INSERT INTO tombstones SELECT doomed
        UNION SELECT split_part(id, '-', 1) FROM runs
            WHERE session_id = doomed AND workflow = 'prepare'
        ON CONFLICT DO NOTHING;
    PERFORM set_config('outboard.removing', 'on', true);
    DELETE FROM events WHERE session_id = doomed;
    DELETE FROM messages WHERE session_id = doomed;
    PERFORM set_config('outboard.removing', 'off', true);
    DELETE FROM steps WHERE run_id IN (SELECT id FROM runs WHERE session_id = doomed);
    DELETE FROM runs WHERE session_id = doomed;
    DELETE FROM given_up WHERE session_id = doomed;
    DELETE FROM snapshots WHERE session_id = doomed;
    DELETE FROM berths WHERE session_id = doomed;
    DELETE FROM sessions WHERE id = doomed;
    RETURN true;
END $$;
