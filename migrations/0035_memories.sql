-- Short notes about a repository. Its sessions are given those that a person has accepted.
CREATE TABLE memories (
    id           text COLLATE "C" PRIMARY KEY,  -- made from the next two, which never change
    repo         text NOT NULL,                 -- as memory_repo gives it
    text         text NOT NULL,
    number       bigserial UNIQUE,
    session_id   text COLLATE "C" REFERENCES sessions ON DELETE SET NULL,  -- its agent proposed it
    created_at   timestamptz NOT NULL DEFAULT now(),
    accepted_by  text
);
CREATE INDEX ON memories (repo);
CREATE INDEX ON memories (session_id);
CREATE INDEX ON memories (number) WHERE accepted_by IS NOT NULL;

-- A forge takes a repository's name in any letter case.
CREATE FUNCTION memory_repo(text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN $1 LIKE '/%' THEN $1 ELSE lower($1) END
$$;

CREATE FUNCTION memory_id(repo text, note text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT 'mem_' || left(encode(sha256(convert_to(memory_repo(repo) || E'\n' || note, 'UTF8')),
                                 'hex'), 20)
$$;
