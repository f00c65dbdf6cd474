-- The accounts with which people sign in. Only `issuer` and `subject` say who one is.
CREATE TABLE identities (
    issuer      text NOT NULL,
    subject     text NOT NULL,
    provider    text NOT NULL,
    user_id     text COLLATE "C" NOT NULL REFERENCES users,
    login       text,
    email       text,         -- only one that the provider has verified
    tokens      bytea,        -- GitHub's, sealed in the context 'github tokens ' || user_id
    renewed_at  timestamptz,  -- when a gateway last set out to renew them
    PRIMARY KEY (issuer, subject),
    UNIQUE (user_id, issuer)
);

-- One-time links. Using one deletes it.
CREATE TABLE sign_in_links (
    sha256      bytea PRIMARY KEY,
    user_id     text COLLATE "C" NOT NULL REFERENCES users,
    expires_at  timestamptz NOT NULL
);

CREATE TABLE repo_grants (
    id          text COLLATE "C" PRIMARY KEY,
    number      bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    user_id     text COLLATE "C" REFERENCES users,  -- NULL for every member
    repo        text NOT NULL,                      -- a pattern
    access      text NOT NULL CHECK (access IN ('read', 'push')),
    created_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX repo_grants_of_user ON repo_grants (user_id);

-- What GitHub last said that a user's own account may do.
CREATE TABLE repo_checks (
    user_id     text COLLATE "C" NOT NULL REFERENCES users,
    repo        text NOT NULL,  -- in lower case
    access      text NOT NULL,
    checked_at  timestamptz NOT NULL,
    PRIMARY KEY (user_id, repo)
);

CREATE TABLE shares (
    id          text COLLATE "C" PRIMARY KEY,
    number      bigint GENERATED ALWAYS AS IDENTITY,
    session_id  text COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    sha256      bytea NOT NULL UNIQUE,
    created_by  text COLLATE "C" NOT NULL REFERENCES users,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz,
    revoked_at  timestamptz
);
CREATE INDEX shares_of_session ON shares (session_id, number);

-- A link works for as long as its maker could make it again.
CREATE VIEW open_shares AS
    SELECT h.* FROM shares h JOIN users u ON u.id = h.created_by JOIN sessions s ON s.id = h.session_id
    WHERE h.revoked_at IS NULL AND coalesce(h.expires_at > now(), true) AND u.disabled_at IS NULL
      AND (u.role = 'admin' OR u.role = 'member' AND s.created_by = u.id);

-- A time as the API writes it.
CREATE FUNCTION api_time(timestamptz) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT to_char($1 AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
$$;
