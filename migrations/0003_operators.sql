-- What operators did, chained as a session's events are, under the session id "admin".
CREATE TABLE admin_events (
    seq      bigint PRIMARY KEY,
    type     text NOT NULL,
    payload  bytea NOT NULL,
    key_id   text NOT NULL,
    mac      bytea NOT NULL,
    command  text UNIQUE  -- recognises a second delivery of a command
);
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON admin_events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- The queues that are paused, and the drivers that are draining.
CREATE TABLE switches (
    name  text PRIMARY KEY
);

-- The last job to be given up on in each run that failed of it.
CREATE TABLE given_up (
    run_id      text COLLATE "C" PRIMARY KEY,  -- the run that a user began
    session_id  text COLLATE "C" NOT NULL,
    job_run_id  text NOT NULL,                 -- that run, or a child of it
    step        bigint NOT NULL,
    kind        text NOT NULL,
    attempts    bigint NOT NULL,
    request     bytea NOT NULL,
    remains     bytea NOT NULL,                -- Remains
    died_at     timestamptz NOT NULL
);
CREATE INDEX given_up_by_age ON given_up (died_at);

-- Those that have not been requeued since.
CREATE VIEW dead_jobs AS
    SELECT g.*, r.error_message FROM given_up g
    JOIN runs r ON r.id = g.run_id AND r.finished_at = g.died_at;

ALTER TABLE inputs ADD COLUMN body bytea;

-- The runs that Outboard starts for itself have no `created_by`.
CREATE INDEX runs_backlog ON runs (created_by, number)
    WHERE finished_at IS NULL AND created_by IS NOT NULL;
