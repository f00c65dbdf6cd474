-- See proto/mcp/server.h.
CREATE TABLE mcp_servers (
    name        text COLLATE "C" PRIMARY KEY,
    sealed      bytea NOT NULL,  -- McpServer: the URL too, which may hold a token
    updated_by  text NOT NULL,
    updated_at  timestamptz NOT NULL DEFAULT now()
);

-- A step gets its row before its call is sent, and a step that has one sends nothing.
CREATE TABLE mcp_calls (
    session_id  text COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    run_id      text COLLATE "C" NOT NULL,
    step        bigint NOT NULL,
    PRIMARY KEY (session_id, run_id, step)
);

-- Those that have a field called "blob", for the collector. As an equality, it is taken to be rare.
CREATE INDEX messages_with_blobs ON messages (session_id)
    WHERE least(position('\xa4626c6f62'::bytea IN body), 1) = 1;
