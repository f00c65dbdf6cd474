-- When each session was last given work. It is apart from `sessions`, which every step rewrites.
CREATE TABLE inbox (
    session_id  text COLLATE "C" PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    place       bigserial UNIQUE,  -- higher is later
    run_id      text COLLATE "C"   -- the latest such run
);

CREATE FUNCTION is_work(workflow text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT workflow IN ('agent', 'coding-agent', 'update-pr', 'setup-sandbox',
                        'run-sandbox-command', 'forge-task', 'revert')
$$;

CREATE FUNCTION inbox_add() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO inbox (session_id) VALUES (NEW.id) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE FUNCTION inbox_raise() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO inbox (session_id, run_id) VALUES (NEW.session_id, NEW.id)
    ON CONFLICT (session_id) DO UPDATE SET place = excluded.place, run_id = excluded.run_id;
    RETURN NULL;
END $$;

-- Triggers, so that a gateway of an earlier release keeps the table current too.
CREATE TRIGGER inbox AFTER INSERT ON sessions FOR EACH ROW EXECUTE FUNCTION inbox_add();
CREATE TRIGGER inbox AFTER INSERT ON runs FOR EACH ROW
    WHEN (NEW.created_by IS NOT NULL AND is_work(NEW.workflow)) EXECUTE FUNCTION inbox_raise();

INSERT INTO inbox (session_id, run_id)
    SELECT s.id, r.id FROM sessions s LEFT JOIN LATERAL (
        SELECT id, created_at FROM runs
        WHERE session_id = s.id AND created_by IS NOT NULL AND is_work(workflow)
        ORDER BY number DESC LIMIT 1) r ON true
    ORDER BY coalesce(r.created_at, s.created_at);

-- Who has looked at a session: for unread marks, and for showing who is there now.
CREATE TABLE visits (
    session_id  text COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    user_id     text COLLATE "C" NOT NULL,
    seen_at     timestamptz NOT NULL,
    stays       boolean NOT NULL,
    PRIMARY KEY (session_id, user_id)
) WITH (fillfactor = 70);
