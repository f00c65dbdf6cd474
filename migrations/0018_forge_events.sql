-- In both tables `repo` is owner/name in lower case, after 'gitea:' if it is on Gitea.

-- The sessions that work on an issue or a pull request.
CREATE TABLE forge_threads (
    repo           text COLLATE "C" NOT NULL,
    number         bigint NOT NULL,
    session_id     text COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind           text NOT NULL CHECK (kind IN ('issue', 'ours', 'theirs')),
    closed         boolean NOT NULL DEFAULT false,
    fixed_commits  text[] NOT NULL DEFAULT '{}',  -- whose failed checks the agent was set to
    created_at     timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (repo, number, session_id)
);
CREATE INDEX forge_threads_of_session ON forge_threads (session_id);

-- The URL has the repository's present name, and only Gitea's says "pulls".
CREATE FUNCTION note_pull_request(session text, event bytea) RETURNS void LANGUAGE sql AS $$
    INSERT INTO forge_threads (repo, number, session_id, kind)
    SELECT CASE part[2] WHEN 's' THEN 'gitea:' ELSE '' END || lower(part[1]), part[3]::bigint,
        session, 'ours'
    FROM regexp_match(encode(event, 'escape'), '/([^/"]+/[^/"]+)/pull(s?)/(\d{1,15})"') part
    WHERE part IS NOT NULL AND EXISTS (SELECT FROM sessions WHERE id = session)
    ON CONFLICT DO NOTHING
$$;

CREATE FUNCTION on_pull_request() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM note_pull_request(NEW.session_id, NEW.payload);
    RETURN NULL;
END $$;
CREATE TRIGGER threads AFTER INSERT ON events FOR EACH ROW
    WHEN (NEW.type = 'pull_request.opened') EXECUTE FUNCTION on_pull_request();

SELECT count(note_pull_request(session_id, payload)) FROM events WHERE type = 'pull_request.opened';

-- The webhooks that may call for something. A thread's are worked one at a time, in order.
CREATE TABLE forge_deliveries (
    id           text COLLATE "C" PRIMARY KEY,  -- from what it says, so a replay is a repeat
    position     bigint GENERATED ALWAYS AS IDENTITY,
    delivery     text UNIQUE,                   -- the forge's own id for it
    repo         text COLLATE "C" NOT NULL,
    number       bigint NOT NULL,
    body         bytea NOT NULL,                -- Trigger; emptied once it has an outcome
    batch        text,                          -- the review that it is part of
    leader       text COLLATE "C",              -- the delivery that it is worked with, once begun
    failures     bigint NOT NULL DEFAULT 0,
    outcome      text,
    run_id       text,
    due_at       timestamptz NOT NULL,
    received_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX forge_deliveries_owed ON forge_deliveries (repo, number, position)
    WHERE outcome IS NULL;
CREATE INDEX forge_deliveries_by_age ON forge_deliveries (received_at);
