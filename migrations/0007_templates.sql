-- Base images and prebuilds are snapshots of the kinds 'image' and 'prebuild'.
ALTER TABLE snapshots
    ADD COLUMN name text,     -- the image's, or the repository's
    ADD COLUMN version text;  -- the hash of an image's inputs; a prebuild's image and set-up script
CREATE INDEX snapshots_by_name ON snapshots (kind, name, number) WHERE name IS NOT NULL;

-- Without a row here, an image's newest version is in use.
CREATE TABLE image_overrides (
    name     text PRIMARY KEY,
    version  text NOT NULL
);

-- The repositories that are kept prebuilt.
CREATE TABLE prebuilds (
    id          text COLLATE "C" PRIMARY KEY,
    repo        text NOT NULL,
    provider    text NOT NULL,  -- empty for any
    every_s     bigint NOT NULL,
    created_by  text NOT NULL,
    due_at      timestamptz,
    run_id      text COLLATE "C",  -- the latest build
    lacked      text,              -- the image that a session last found no prebuild for
    UNIQUE (repo, provider)
);
CREATE INDEX prebuilds_due ON prebuilds (due_at);
