-- Snapshots that a provider keeps, and that have lost a row of `snapshots`. Once none is left, a
-- driver is told to delete them. The local provider's are blobs, which are collected.
CREATE TABLE dropped_snapshots (
    provider    text NOT NULL,
    reference   text NOT NULL,
    due_at      timestamptz NOT NULL,  -- when to look at it next
    PRIMARY KEY (provider, reference)
);

CREATE INDEX snapshots_by_reference ON snapshots (reference) WHERE provider <> 'local';

-- The delay lets a session that is just being made from the snapshot commit its own row.
CREATE FUNCTION note_dropped_snapshot() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO dropped_snapshots VALUES (OLD.provider, OLD.reference, now() + interval '5 minutes')
        ON CONFLICT (provider, reference) DO UPDATE SET due_at = excluded.due_at;
    RETURN NULL;
END $$;

CREATE TRIGGER dropped AFTER DELETE ON snapshots
    FOR EACH ROW WHEN (OLD.provider <> 'local') EXECUTE FUNCTION note_dropped_snapshot();
