CREATE TABLE automations (
    id              text COLLATE "C" PRIMARY KEY,
    number          bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
    created_by      text COLLATE "C" NOT NULL REFERENCES users,
    role            text NOT NULL,  -- the most that it acts as
    fingerprint     bytea NOT NULL,
    name            text NOT NULL,
    task            text NOT NULL,
    payload         text NOT NULL,  -- JSON
    cron            text,
    timezone        text NOT NULL,
    trigger_sha256  bytea UNIQUE,   -- of the token in its webhook's URL
    paused          text CHECK (paused IN ('request', 'failures')),
    failures        bigint NOT NULL DEFAULT 0,  -- in a row
    next_at         timestamptz,
    created_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX automations_due ON automations (next_at) WHERE paused IS NULL;
CREATE INDEX automations_of_user ON automations (created_by, number);

CREATE TABLE firings (
    id             text COLLATE "C" PRIMARY KEY,  -- that its run has, or would have had
    number         bigint GENERATED ALWAYS AS IDENTITY,
    automation_id  text COLLATE "C" NOT NULL REFERENCES automations ON DELETE CASCADE,
    cause          text NOT NULL,
    status         text NOT NULL CHECK (status IN
                       ('pending', 'running', 'skipped', 'succeeded', 'failed', 'cancelled')),
    body           bytea,  -- a webhook's, while it is pending
    session_id     text COLLATE "C",
    error          text,
    created_at     timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX firings_of_automation ON firings (automation_id, number);
-- This is what keeps runs from overlapping.
CREATE UNIQUE INDEX firings_under_way ON firings (automation_id)
    WHERE status IN ('pending', 'running');

CREATE FUNCTION count_failures() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE automations SET failures = CASE NEW.status WHEN 'failed' THEN failures + 1 ELSE 0 END
    WHERE id = NEW.automation_id;
    UPDATE automations SET paused = 'failures'
    WHERE id = NEW.automation_id AND failures >= 3 AND paused IS NULL;
    IF FOUND THEN
        PERFORM audit('automation.paused', 'outboard', jsonb_build_object('id', NEW.automation_id));
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER count_failures AFTER UPDATE OF status ON firings FOR EACH ROW
    WHEN (NEW.status IN ('succeeded', 'failed')) EXECUTE FUNCTION count_failures();
