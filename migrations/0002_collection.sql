-- The collection of blobs: see services/gateway/collector/collector.h.

CREATE TABLE collection (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    installation  text NOT NULL DEFAULT gen_random_uuid(),  -- the blob store holds it too
    round         bigint NOT NULL DEFAULT 0,
    started_at    timestamptz NOT NULL DEFAULT '-infinity'  -- of that round
);
INSERT INTO collection DEFAULT VALUES;

-- Blobs to which no round from `since` up to `round` has found a reference.
CREATE TABLE unreferenced_blobs (
    id     text COLLATE "C" PRIMARY KEY,
    since  timestamptz NOT NULL,
    round  bigint NOT NULL
);
