-- The name that each repository had in its last webhook, for a forge that does not tell of renames.
CREATE TABLE forge_repos (
    id    text COLLATE "C" PRIMARY KEY,  -- It outlasts a rename, and begins with the forge's URL.
    repo  text COLLATE "C" NOT NULL
);
CREATE INDEX forge_repos_by_name ON forge_repos (lower(repo));
