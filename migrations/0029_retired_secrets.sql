-- Values that secrets have had. They are given to nobody, and kept only to be redacted still.
CREATE TABLE retired_secrets (
    id          text COLLATE "C" PRIMARY KEY,
    scope       text COLLATE "C" NOT NULL,
    session_id  text COLLATE "C" REFERENCES sessions ON DELETE CASCADE,
    sealed      bytea NOT NULL,  -- Secret, with only its name and value
    retired_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX retired_secrets_by_scope ON retired_secrets (scope, retired_at);
CREATE INDEX retired_secrets_of_session ON retired_secrets (session_id) WHERE session_id IS NOT NULL;
