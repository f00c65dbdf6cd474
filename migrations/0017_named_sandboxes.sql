-- What the task setup-sandbox called it. Archiving a session frees its name.
ALTER TABLE sessions ADD COLUMN sandbox_name text;
CREATE UNIQUE INDEX sessions_named ON sessions (created_by, sandbox_name)
    WHERE sandbox_name IS NOT NULL AND archived_at IS NULL;
