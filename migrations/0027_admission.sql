ALTER TABLE identities
    -- What the provider last said, so that a changed allow-list can be applied without asking it.
    -- Both are NULL for an account that has not signed in since they were added.
    ADD COLUMN emails          text[],
    ADD COLUMN orgs            text[],
    -- Until when the allow-list's last yes counts. It is NULL if the list has never admitted it.
    ADD COLUMN admitted_until  timestamptz,
    ADD COLUMN checked_at      timestamptz NOT NULL DEFAULT '-infinity';

-- This is NULL for a user whom an admin has made. Any other has access until this time, which an
-- admin's link sets, or for as long as one of their accounts is admitted.
ALTER TABLE users ADD COLUMN access_until timestamptz;

-- Only the audit log tells which users came by a provider. They have two weeks to sign in again.
UPDATE users SET access_until = now() WHERE id IN (
    SELECT data ->> 'user' FROM (
        SELECT data FROM admin_actions WHERE type = 'user.created'
        UNION ALL SELECT convert_from(payload, 'UTF8')::jsonb -> 'data' FROM admin_events
        WHERE type = 'user.created') created
    WHERE data ->> 'provider' IS NOT NULL);
UPDATE identities i SET admitted_until = now() + interval '14 days'
    FROM users u WHERE u.id = i.user_id AND u.access_until IS NOT NULL;
UPDATE users u SET access_until = now() + interval '14 days'
    WHERE access_until IS NOT NULL AND NOT EXISTS (SELECT FROM identities WHERE user_id = u.id);

-- Every account and verified address that a user has had, by which a disabled one is recognised.
CREATE TABLE user_aliases (
    alias    text NOT NULL,  -- an address in lower case, or an issuer, a space and a subject
    user_id  text COLLATE "C" NOT NULL REFERENCES users,
    PRIMARY KEY (alias, user_id)
);
CREATE INDEX user_aliases_of_user ON user_aliases (user_id);

CREATE FUNCTION aliases_of(issuer text, subject text, emails text[]) RETURNS SETOF text
LANGUAGE sql IMMUTABLE AS $$
    SELECT issuer || ' ' || subject UNION SELECT lower(email) FROM unnest(emails) email
    WHERE email <> ''
$$;

CREATE FUNCTION note_aliases() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO user_aliases
        SELECT aliases_of(NEW.issuer, NEW.subject, NEW.emails || NEW.email), NEW.user_id
        ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER note_aliases AFTER INSERT OR UPDATE OF email, emails ON identities
    FOR EACH ROW EXECUTE FUNCTION note_aliases();
INSERT INTO user_aliases
    SELECT aliases_of(issuer, subject, ARRAY[email]), user_id FROM identities ON CONFLICT DO NOTHING;

-- The users in whose name anything may be done.
CREATE VIEW active_users AS
    SELECT id, role FROM users u
    WHERE disabled_at IS NULL AND (coalesce(access_until > now(), true)
        OR EXISTS (SELECT FROM identities WHERE user_id = u.id AND admitted_until > now()));

CREATE OR REPLACE VIEW callers AS
    SELECT k.id, k.sha256, k.kind, k.user_id, k.repos, k.expires_at, k.used_at,
        CASE WHEN u.role = 'admin' AND 'admin' <> ALL(k.scopes) THEN 'member' ELSE u.role END AS role,
        'write' = ANY(k.scopes) AS writes
    FROM api_keys k JOIN active_users u ON u.id = k.user_id
    WHERE k.revoked_at IS NULL AND coalesce(k.expires_at > now(), true);

CREATE OR REPLACE VIEW open_shares AS
    SELECT h.* FROM shares h JOIN active_users u ON u.id = h.created_by
        JOIN sessions s ON s.id = h.session_id
    WHERE h.revoked_at IS NULL AND coalesce(h.expires_at > now(), true)
      AND (u.role = 'admin' OR u.role = 'member' AND s.created_by = u.id);
