-- What Outboard does unasked in a repository. A null is left to a wider pattern, or to a variable.
CREATE TABLE repo_settings (
    id              text COLLATE "C" PRIMARY KEY,  -- made from the pattern
    repo            text NOT NULL,                 -- a pattern, in lower case
    review          boolean,
    keep_mergeable  boolean,
    fix_checks      bigint,
    number          bigserial UNIQUE,
    updated_by      text NOT NULL,
    updated_at      timestamptz NOT NULL DEFAULT now()
);
