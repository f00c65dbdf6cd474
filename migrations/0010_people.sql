-- From here on `created_by`, and `by` in events, name a user. A key that belongs to no person is a
-- user of its own, with the key's id; so what the keys of earlier releases made is still theirs.
CREATE TABLE users (
    id           text COLLATE "C" PRIMARY KEY,
    number       bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    kind         text NOT NULL CHECK (kind IN ('person', 'key')),
    name         text NOT NULL,
    role         text NOT NULL CHECK (role IN ('viewer', 'member', 'admin')),
    created_at   timestamptz NOT NULL DEFAULT now(),
    disabled_at  timestamptz
);
INSERT INTO users (id, kind, name, role, created_at)
    SELECT id, 'key', name, 'admin', created_at FROM api_keys ORDER BY created_at;

-- A browser's sign-in is a key too, which it keeps in a cookie.
ALTER TABLE api_keys
    ADD COLUMN number      bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    ADD COLUMN user_id     text COLLATE "C" REFERENCES users,
    ADD COLUMN kind        text NOT NULL DEFAULT 'key' CHECK (kind IN ('key', 'cookie')),
    ADD COLUMN scopes      text[] NOT NULL DEFAULT '{read,write,admin}',
    ADD COLUMN repos       text[],  -- patterns; NULL for all that its user may use
    ADD COLUMN expires_at  timestamptz,
    ADD COLUMN used_at     timestamptz;
UPDATE api_keys SET user_id = id;
ALTER TABLE api_keys ALTER COLUMN user_id SET NOT NULL;
CREATE INDEX api_keys_of_user ON api_keys (user_id, number);

-- The keys that are in force, each with the role that it acts in.
CREATE VIEW callers AS
    SELECT k.id, k.sha256, k.kind, k.user_id, k.repos, k.expires_at, k.used_at,
        CASE WHEN u.role = 'admin' AND 'admin' <> ALL(k.scopes) THEN 'member' ELSE u.role END AS role,
        'write' = ANY(k.scopes) AS writes
    FROM api_keys k JOIN users u ON u.id = k.user_id
    WHERE k.revoked_at IS NULL AND u.disabled_at IS NULL AND coalesce(k.expires_at > now(), true);

CREATE INDEX sessions_of_user ON sessions (created_by COLLATE "C", number);

-- Those with whom a session's owner has shared it.
CREATE TABLE session_members (
    session_id  text COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    user_id     text COLLATE "C" NOT NULL REFERENCES users,
    access      text NOT NULL CHECK (access IN ('view', 'prompt')),
    created_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (session_id, user_id)
);
CREATE INDEX session_members_by_user ON session_members (user_id);

-- What each user is to each session, whatever their role.
CREATE VIEW standings AS
    SELECT id AS session_id, created_by COLLATE "C" AS user_id, 'own' AS access FROM sessions
    UNION ALL SELECT session_id, user_id, access FROM session_members;
