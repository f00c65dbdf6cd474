-- See proto/vault.h.
CREATE TABLE secrets (
    scope       text COLLATE "C" NOT NULL,  -- global, repo:NAME or session:ID
    name        text COLLATE "C" NOT NULL,
    session_id  text COLLATE "C" REFERENCES sessions ON DELETE CASCADE,
    sealed      bytea NOT NULL,             -- Secret: the rules too, so that they cannot be changed
    updated_by  text NOT NULL,
    updated_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (scope, name)
);
CREATE INDEX secrets_of_session ON secrets (session_id) WHERE session_id IS NOT NULL;

-- Tells a driver which of two keyrings is the newer. It is 0 until there has been a secret.
CREATE TABLE vault (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version   bigint NOT NULL
);
INSERT INTO vault (version) VALUES (0);

CREATE FUNCTION raise_vault_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE vault SET version = version + 1;
    RETURN NULL;
END $$;

CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON secrets
    FOR EACH ROW EXECUTE FUNCTION raise_vault_version();
