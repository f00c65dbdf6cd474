-- A page of a list is one range of an index, however many sessions are archived or are others'.

DROP INDEX sessions_of_user;
CREATE INDEX sessions_of_user
    ON sessions (created_by COLLATE "C", (archived_at IS NOT NULL), number);

-- Copies from `sessions`.
ALTER TABLE inbox
    ADD COLUMN owner     text COLLATE "C",
    ADD COLUMN archived  boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT inbox_place_key;
UPDATE inbox SET owner = created_by, archived = archived_at IS NOT NULL
    FROM sessions WHERE id = session_id;
CREATE INDEX inbox_listed ON inbox (archived, place);
CREATE INDEX inbox_of_user ON inbox (owner, archived, place);

CREATE OR REPLACE FUNCTION inbox_add() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO inbox (session_id, owner, archived)
    VALUES (NEW.id, NEW.created_by, NEW.archived_at IS NOT NULL)
    ON CONFLICT (session_id) DO UPDATE SET owner = excluded.owner, archived = excluded.archived;
    RETURN NULL;
END $$;

CREATE TRIGGER inbox_follows AFTER UPDATE OF created_by, archived_at ON sessions FOR EACH ROW
    WHEN ((OLD.created_by, OLD.archived_at) IS DISTINCT FROM (NEW.created_by, NEW.archived_at))
    EXECUTE FUNCTION inbox_add();

-- OFFSET fixes the order of the join. A plan made while `runs` was small could go through it all.
CREATE OR REPLACE VIEW dead_jobs AS
    SELECT g.*, r.error_message FROM given_up g, LATERAL (
        SELECT error_message FROM runs WHERE id = g.run_id AND finished_at = g.died_at OFFSET 0) r;
