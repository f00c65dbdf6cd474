-- The questions that have been answered, so that none is answered twice. The answer itself goes to
-- the engine as an input, and then into the log.
CREATE TABLE answers (
    question     text COLLATE "C" PRIMARY KEY,
    session_id   text COLLATE "C" NOT NULL REFERENCES sessions ON DELETE CASCADE,
    request      text NOT NULL,  -- these two recognise a repeat of the request
    fingerprint  bytea NOT NULL
);
CREATE INDEX answers_of_session ON answers (session_id);
