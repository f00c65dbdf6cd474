-- A row for each sandbox that takes up room on a driver, or waits for some: a Berth.
-- The engine writes them, except that the placer fills in `driver`.
CREATE TABLE berths (
    session_id  text COLLATE "C" PRIMARY KEY,
    owner       text NOT NULL,
    version     bigint NOT NULL,  -- the session's, when this was written
    asked_at    timestamptz,
    driver      text,             -- NULL while it waits
    body        bytea NOT NULL
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 500);

-- Every grant of a berth raises this, so that two placers cannot give away the same room.
CREATE TABLE placement (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    round     bigint NOT NULL
);
INSERT INTO placement (round) VALUES (0);

CREATE TABLE snapshots (
    id          text COLLATE "C" PRIMARY KEY,
    number      bigint GENERATED ALWAYS AS IDENTITY,
    session_id  text COLLATE "C" NOT NULL,
    kind        text NOT NULL,
    turn        bigint,           -- for the checkpoint that ended one
    provider    text NOT NULL,
    reference   text NOT NULL,    -- the provider's name for it
    blobs       bytea NOT NULL,   -- the ids of all that it needs in the blob store, as text
    size_bytes  bigint NOT NULL,
    state       bytea NOT NULL,   -- SessionState, with this as its first checkpoint
    created_at  timestamptz NOT NULL,
    expires_at  timestamptz NOT NULL
);
CREATE INDEX snapshots_of_session ON snapshots (session_id, number);
CREATE INDEX snapshots_by_expiry ON snapshots (expires_at);
CREATE INDEX snapshots_of_kind ON snapshots (kind, number);
