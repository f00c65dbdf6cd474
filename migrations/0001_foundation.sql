-- Columns that hold MessagePack name the struct that describes them.
-- Tables written at every step have no foreign keys: one statement writes them all together.

CREATE TABLE api_keys (
    id          text COLLATE "C" PRIMARY KEY,
    name        text NOT NULL,
    sha256      bytea NOT NULL UNIQUE,
    created_at  timestamptz NOT NULL DEFAULT now(),
    revoked_at  timestamptz
);

CREATE TABLE sessions (
    id           text COLLATE "C" PRIMARY KEY,
    number       bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    created_by   text NOT NULL,
    fingerprint  bytea NOT NULL,  -- of the request, to recognise a repeat of it
    title        text NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    archived_at  timestamptz,
    -- Once the row exists, only the engine writes the rest, and only if `version` is unchanged.
    version      bigint NOT NULL DEFAULT 0,
    state        bytea NOT NULL,             -- SessionState
    ledger       bytea NOT NULL DEFAULT '',  -- Ledger: the runs under way, their steps and timers
    log_seq      bigint NOT NULL DEFAULT 0,
    log_mac      bytea NOT NULL DEFAULT '',
    due_at       timestamptz,                -- the sweeper has no need to look before this
    updated_at   timestamptz NOT NULL DEFAULT now()
) WITH (fillfactor = 70);
CREATE INDEX sessions_due ON sessions (due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX sessions_listed ON sessions ((archived_at IS NOT NULL), number);

CREATE TABLE runs (
    id             text COLLATE "C" PRIMARY KEY,
    number         bigint GENERATED ALWAYS AS IDENTITY,
    session_id     text COLLATE "C" NOT NULL,
    parent_id      text COLLATE "C",
    workflow       text NOT NULL,
    created_by     text,
    fingerprint    bytea,
    input          bytea NOT NULL,  -- the workflow's own input type
    status         text NOT NULL DEFAULT 'queued' CHECK (status IN
                       ('queued', 'running', 'waiting', 'succeeded', 'failed', 'cancelled')),
    result         bytea,           -- JSON, which may hold \u0000
    error_code     text,
    error_message  text,
    created_at     timestamptz NOT NULL DEFAULT now(),
    started_at     timestamptz,
    finished_at    timestamptz
);
CREATE INDEX runs_of_session ON runs (session_id, number);
CREATE INDEX runs_unfinished ON runs (session_id, number) WHERE finished_at IS NULL;

-- What the gateway asks of the engine. The commit that acts on a row deletes it.
CREATE TABLE inputs (
    session_id  text COLLATE "C" NOT NULL,
    number      bigint GENERATED ALWAYS AS IDENTITY,
    kind        text NOT NULL,
    run_id      text COLLATE "C",
    created_by  text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session_id, number)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);

-- Steps that have ended. Those under way are in their session's ledger.
CREATE TABLE steps (
    run_id         text COLLATE "C" NOT NULL,
    number         bigint NOT NULL,
    kind           text NOT NULL,
    attempts       bigint NOT NULL,
    worker         text,
    error_code     text,
    error_message  text,
    created_at     timestamptz NOT NULL,
    started_at     timestamptz,
    finished_at    timestamptz NOT NULL,
    PRIMARY KEY (run_id, number)
);

-- A conversation is the path from a head to the root, whose parent is 0.
CREATE TABLE messages (
    session_id  text COLLATE "C" NOT NULL,
    number      bigint NOT NULL,
    parent      bigint NOT NULL CHECK (parent < number),
    body        bytea NOT NULL,  -- Message
    PRIMARY KEY (session_id, number)
);

-- The audit log. services/scheduler/engine/chain.h says how `mac` is made.
CREATE TABLE events (
    session_id  text COLLATE "C" NOT NULL,
    seq         bigint NOT NULL,
    type        text NOT NULL,
    payload     bytea NOT NULL,  -- the event's JSON, exactly as it is served
    key_id      text NOT NULL,
    mac         bytea NOT NULL,
    PRIMARY KEY (session_id, seq)
);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the table % is append-only', TG_TABLE_NAME;
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON messages
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
